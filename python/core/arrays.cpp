#include "arrays.h"

#include <braze/dlpack.h>
#include <braze/error.h>
#include <braze/gpu.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <atomic>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#include <numpy/arrayobject.h>

#include "gil.h"
#include "module.h"

namespace braze::python {
namespace {

/// In the order of `DType`.
constexpr std::array<int, 13> numpy_types = {
    NPY_HALF,  NPY_NOTYPE, NPY_FLOAT,  NPY_DOUBLE, NPY_INT8,   NPY_INT16, NPY_INT32,
    NPY_INT64, NPY_UINT8,  NPY_UINT16, NPY_UINT32, NPY_UINT64, NPY_BOOL};

/// DLPack's numbers for two kinds of device, and for CUDA's default stream.
constexpr int dlpack_cpu = 1;
constexpr int dlpack_cuda = 2;
constexpr int default_stream = 1;

constexpr const char* old_capsule = "dltensor";
constexpr const char* versioned_capsule = "dltensor_versioned";

nb::object checked(void* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(static_cast<PyObject*>(result));
}

PyArrayObject* as_numpy(nb::handle array) { return reinterpret_cast<PyArrayObject*>(array.ptr()); }

bool is_bfloat16(nb::handle dtype) { return nb::str(dtype).equal(nb::str("bfloat16")); }

DType dtype_of(PyArray_Descr* type) {
  int number = type->type_num;
  if (number == NPY_LONGLONG) number = NPY_INT64;
  if (number == NPY_ULONGLONG) number = NPY_UINT64;
  const auto* const found = std::ranges::find(numpy_types, number);
  if (found != numpy_types.end()) return static_cast<DType>(found - numpy_types.begin());
  // The package ml_dtypes adds this type to NumPy.
  const nb::handle object(reinterpret_cast<PyObject*>(type));
  if (is_bfloat16(object)) return DType::bf16;
  nb::raise_type_error("braze has no type %s; expected a float, an integer or a bool",
                       nb::str(object).c_str());
}

/// `__dlpack__` took no `max_version` before DLPack 1, and the protocol says to call again.
nb::object capsule_of(nb::handle source) {
  if (PyCapsule_CheckExact(source.ptr())) return nb::borrow(source);
  const nb::object method = nb::getattr(source, "__dlpack__", nb::none());
  if (method.is_none()) {
    nb::raise_type_error("expected a NumPy array or an object with __dlpack__, not %s",
                         nb::inst_name(source).c_str());
  }
  const nb::tuple nothing;
  nb::dict options;
  // Calls are queued on the default stream, which the producer then has wait for its own work.
  const nb::object place = nb::getattr(source, "__dlpack_device__", nb::none());
  if (!place.is_none() && nb::int_(call_python(place)[0]).equal(nb::int_(dlpack_cuda)))
    options["stream"] = default_stream;
  options["max_version"] = nb::make_tuple(1, 0);
  PyObject* const capsule =
      surviving_exit([&] { return PyObject_Call(method.ptr(), nothing.ptr(), options.ptr()); });
  if (capsule != nullptr || PyErr_ExceptionMatches(PyExc_TypeError) == 0) return checked(capsule);
  PyErr_Clear();
  return call_python(method);
}

Array of_numpy(nb::object array) {
  PyArrayObject* const source = as_numpy(array);
  const DType dtype = dtype_of(PyArray_DESCR(source));
  PerAxis strides;
  for (int axis = 0; axis < PyArray_NDIM(source); ++axis)
    strides.push_back(PyArray_STRIDE(source, axis) / PyArray_ITEMSIZE(source));
  const Shape shape = std::span(PyArray_DIMS(source), PyArray_NDIM(source));
  return {.view = {PyArray_DATA(source), dtype, Layout::strided(shape, strides)},
          .owner = {.numpy = std::move(array)}};
}

Array of_dlpack(nb::handle source, bool writes) {
  if (nb::isinstance<Tensor>(source)) {
    const auto own = std::make_shared<Tensor>(nb::cast<Tensor>(source));
    return {.view = own->view(), .owner = {.dlpack = own}};
  }
  const nb::object capsule = capsule_of(source);
  const bool is_versioned = PyCapsule_IsValid(capsule.ptr(), versioned_capsule) != 0;
  void* const managed =
      PyCapsule_GetPointer(capsule.ptr(), is_versioned ? versioned_capsule : old_capsule);
  if (managed == nullptr) throw nb::python_error();
  auto* const versioned = static_cast<DLManagedTensorVersioned*>(managed);

  Array result;
  if (is_versioned && !writes) {
    const std::shared_ptr<const View> view = from_dlpack_read_only(versioned);
    result.view = {const_cast<void*>(view->data()), view->dtype(), view->layout(), view->device()};
    result.owner.dlpack = view;
  } else {
    const auto tensor = std::make_shared<Tensor>(
        is_versioned ? from_dlpack_versioned(versioned)
                     : from_dlpack(static_cast<DLManagedTensor*>(managed)));
    result.view = tensor->view();
    result.owner.dlpack = tensor;
  }
  PyCapsule_SetName(capsule.ptr(), is_versioned ? "used_dltensor_versioned" : "used_dltensor");
  return result;
}

/// The owner of a shared array. The thread that drops it may hold braze's locks, so it must not
/// wait for the GIL. It lists the owner, and asks Python to release the list later.
struct Shared {
  static void drop(Shared* owner) {
    Shared* earlier = dropped;
    do {
      owner->next = earlier;
    } while (!dropped.compare_exchange_weak(earlier, owner));
    if (earlier == nullptr && Py_IsInitialized() != 0) Py_AddPendingCall(release_all, nullptr);
  }
  static int release_all(void* /*unused*/ = nullptr) {
    for (Shared* owner = dropped.exchange(nullptr); owner != nullptr;)
      delete std::exchange(owner, owner->next);
    return 0;
  }

  inline static std::atomic<Shared*> dropped;
  Array::Owner owner;
  Shared* next = nullptr;
};

/// A consumer renames the capsule when it takes the tensor. If none has, the tensor ends with it.
template <const char* const& name, auto take>
nb::object make_capsule(auto* managed) {
  return checked(PyCapsule_New(managed, name, [](PyObject* capsule) {
    if (PyCapsule_IsValid(capsule, name) != 0)
      take(static_cast<decltype(managed)>(PyCapsule_GetPointer(capsule, name)));
  }));
}

nb::object export_dlpack(const Tensor& tensor, const nb::kwargs& options) {
  const nb::object version = options.get("max_version", nb::none());
  const bool copies = options.get("copy", nb::none()).is(nb::handle(Py_True));
  const Tensor exported = copies ? Tensor::copy_of(tensor, tensor.device()) : tensor;
  // Another stream would not wait for the default one. With -1, the consumer sees to that.
  if (const nb::object stream = options.get("stream", nb::none());
      !stream.is_none() && nb::cast<std::int64_t>(stream) > default_stream)
    without_gil([&] { synchronize(tensor.device()); });
  if (version.is_none() || nb::cast<int>(version[0]) < 1)
    return make_capsule<old_capsule, from_dlpack>(to_dlpack(exported));
  return make_capsule<versioned_capsule, from_dlpack_versioned>(to_dlpack_versioned(exported));
}

nb::object as_ml_dtypes(Tensor& tensor, const nb::args& /*dtype*/, const nb::kwargs& options) {
  if (tensor.device() != Device::cpu)
    throw nb::type_error("the tensor is on a GPU; copy it with braze.to_device(x, 'cpu')");
  const nb::object bfloat16 = nb::module_::import_("ml_dtypes").attr("bfloat16");
  const Tensor bits({tensor.data(), DType::u16, tensor.layout()}, std::make_shared<Tensor>(tensor));
  const bool copies = options.get("copy", nb::none()).is(nb::handle(Py_True));
  return to_python(copies ? Tensor::copy_of(bits) : bits).attr("view")(bfloat16);
}

}  // namespace

bool is_number(nb::handle source) {
  PyObject* const object = source.ptr();
  return PyFloat_CheckExact(object) || PyLong_CheckExact(object) || PyBool_Check(object);
}

Scalar to_number(nb::handle source) {
  PyObject* const object = source.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyFloat_Check(object)) return PyFloat_AS_DOUBLE(object);
  if (PyIndex_Check(object) == 0)
    nb::raise_type_error("expected a number, not %s", nb::inst_name(source).c_str());
  if (std::int64_t value = 0; nb::try_cast(source, value)) return value;
  if (std::uint64_t value = 0; nb::try_cast(source, value)) return value;
  throw std::overflow_error("a Python integer does not fit in 64 bits; convert it to a float");
}

bool is_numpy_array(nb::handle source) { return PyArray_Check(source.ptr()); }

DType to_dtype(nb::handle source) {
  if (is_bfloat16(source)) return DType::bf16;
  PyArray_Descr* type = nullptr;
  if (PyArray_DescrConverter(source.ptr(), &type) == 0) throw nb::python_error();
  const nb::object owner = checked(type);
  return dtype_of(type);
}

nb::object to_python(DType dtype) {
  if (dtype == DType::bf16) return nb::str("bfloat16");
  return checked(PyArray_DescrFromType(numpy_types[static_cast<int>(dtype)]));
}

Array Array::to_read(nb::handle source) {
  if (is_numpy_array(source) && PyArray_ISBEHAVED_RO(as_numpy(source)))
    return of_numpy(nb::borrow(source));
  if (!is_numpy_array(source) && !PyArray_IsScalar(source.ptr(), Generic))
    return of_dlpack(source, /*writes=*/false);
  return of_numpy(checked(PyArray_CheckFromAny(source.ptr(), nullptr, 0, 0,
                                               NPY_ARRAY_ALIGNED | NPY_ARRAY_NOTSWAPPED, nullptr)));
}

Array Array::to_write(nb::handle source) {
  if (!is_numpy_array(source)) return of_dlpack(source, /*writes=*/true);
  if (!PyArray_ISWRITEABLE(as_numpy(source))) throw UsageError("out: the array is read-only");
  if (!PyArray_ISBEHAVED_RO(as_numpy(source)))
    throw UsageError("out: the array is misaligned, or not in this machine's byte order");
  return of_numpy(nb::borrow(source));
}

Tensor share(nb::handle source) {
  // Only the main thread makes pending calls, and it may be waiting.
  Shared::release_all();
  Array array = Array::to_read(source);
  return {array.view, std::shared_ptr<Shared>(new Shared{std::move(array.owner)}, Shared::drop)};
}

ArgumentList::ArgumentList(nb::handle sequence) {
  const nb::object items = checked(PySequence_Tuple(sequence.ptr()));
  const std::size_t count = PyTuple_GET_SIZE(items.ptr());
  owners_.reserve(count);
  arguments_.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const nb::handle item = PyTuple_GET_ITEM(items.ptr(), i);
    if (is_number(item)) {
      arguments_.emplace_back(to_number(item));
      continue;
    }
    Array array = Array::to_read(item);
    arguments_.emplace_back(array.view);
    owners_.push_back(std::move(array.owner));
  }
}

nb::object to_python(Tensor tensor) {
  if (tensor.dtype() == DType::bf16 || tensor.device() != Device::cpu)
    return nb::cast(std::move(tensor));
  nb::object array = checked(PyArray_New(&PyArray_Type, tensor.rank(), tensor.shape().data(),
                                         numpy_types[static_cast<int>(tensor.dtype())], nullptr,
                                         tensor.data(), 0, NPY_ARRAY_CARRAY, nullptr));
  // Given no memory, NumPy has allocated its own.
  if (tensor.data() == nullptr) return array;
  nb::capsule owner(new Tensor(std::move(tensor)),
                    [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  if (PyArray_SetBaseObject(as_numpy(array), owner.release().ptr()) < 0) throw nb::python_error();
  return array;
}

void define_arrays(nb::module_& module) {
  if (PyArray_ImportNumPyAPI() < 0) throw nb::python_error();
  nb::class_<Tensor>(
      module, "Tensor",
      "An array that NumPy cannot hold: one on a GPU, or of type bfloat16. It offers DLPack, and "
      "`numpy.asarray` takes one on the CPU if ml_dtypes is installed.")
      .def_prop_ro(
          "shape",
          [](const Tensor& tensor) {
            nb::list extents;
            for (const std::int64_t extent : tensor.shape()) extents.append(extent);
            return nb::typed<nb::tuple, int, nb::ellipsis>(nb::tuple(extents));
          },
          "The length of each axis.")
      .def_prop_ro("ndim", &Tensor::rank, "The number of axes.")
      .def_prop_ro(
          "dtype", [](const Tensor& tensor) { return to_python(tensor.dtype()); },
          "A `numpy.dtype`, or `braze.bfloat16`.")
      .def_prop_ro(
          "device", [](const Tensor& tensor) { return to_string(tensor.device()); },
          "Where its memory is.")
      .def("__array__", as_ml_dtypes,
           nb::sig("def __array__(self, *_: object, **__: object) -> object"))
      .def("__dlpack__", export_dlpack,
           nb::sig("def __dlpack__(self, **options: object) -> object"))
      .def("__dlpack_device__",
           [](const Tensor& tensor) {
             const auto [kind, index] = tensor.device();
             return std::pair(kind == Device::Kind::cuda ? dlpack_cuda : dlpack_cpu, index);
           })
      .def("__repr__", [](const Tensor& tensor) { return nb::str(to_string(tensor).c_str()); });
  module.def(
      "to_device",
      [](nb::handle array, const std::string& device) {
        const Array source = Array::to_read(array);
        return to_python(
            without_gil([&] { return Tensor::copy_of(source.view, parse_device(device)); }));
      },
      nb::arg("array"), nb::arg("device"),
      nb::sig("def to_device(array: object, device: str) -> typing.Any"),
      "A dense copy of an array on \"cpu\", \"cuda\", \"cuda:N\" or \"cuda-emulator\".");
}

}  // namespace braze::python
