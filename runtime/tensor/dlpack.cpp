#include <braze/dlpack.h>

#include "runtime/fail.h"
#include "runtime/tensor/dlpack_versioned.h"

namespace braze {
namespace {

/// `kDLBool`, which DLPack gained in version 0.8.
constexpr std::uint8_t bool_code = 6;

DLDataType to_dl_type(DType dtype) {
  std::uint8_t code = kDLFloat;
  if (dtype == DType::bf16) code = kDLBfloat;
  if (dtype == DType::boolean) code = bool_code;
  if (is_signed_integer(dtype)) code = kDLInt;
  if (is_unsigned_integer(dtype)) code = kDLUInt;
  return {.code = code, .bits = static_cast<std::uint8_t>(8 * size_of(dtype)), .lanes = 1};
}

DType from_dl_type(DLDataType type) {
  for (int i = 0; i <= static_cast<int>(DType::boolean); ++i) {
    const DLDataType known = to_dl_type(static_cast<DType>(i));
    if (type.code == known.code && type.bits == known.bits && type.lanes == 1)
      return static_cast<DType>(i);
  }
  fail(
      "from_dlpack: braze has no type of code {} with {} bits and {} lanes; expected one lane of "
      "a float, an integer or a bool",
      type.code, type.bits, type.lanes);
}

Device from_dl_device(DLDevice device) {
  switch (device.device_type) {
  case kDLCPU:
  case kDLCUDAHost: return Device::cpu;
  case kDLCUDA:
  case kDLCUDAManaged: return {.kind = Device::Kind::cuda, .index = device.device_id};
  default:
    fail("from_dlpack: device type {} is unknown; expected CPU or CUDA memory",
         static_cast<int>(device.device_type));
  }
}

MutableView view_of(const DLTensor& source) {
  if (source.ndim < 0) fail("from_dlpack: the rank is {}; expected 0 to {}", source.ndim, max_rank);
  if (source.ndim > 0 && source.shape == nullptr)
    fail("from_dlpack: the rank is {}, but the shape is null", source.ndim);
  const Shape shape = std::span(source.shape, source.ndim);
  const Layout layout = source.strides == nullptr
                            ? Layout::dense(shape)
                            : Layout::strided(shape, std::span(source.strides, source.ndim));
  auto* data = static_cast<std::byte*>(source.data);
  return {data == nullptr ? data : data + source.byte_offset, from_dl_type(source.dtype), layout,
          from_dl_device(source.device)};
}

/// Owns a producer's tensor from the moment that nothing more can throw.
template <class Managed>
struct Imported {
  explicit Imported(Managed* managed) : view(view_of(managed->dl_tensor)), managed(managed) {}
  Imported(const Imported&) = delete;
  Imported& operator=(const Imported&) = delete;
  ~Imported() {
    if (managed->deleter != nullptr) managed->deleter(managed);
  }

  MutableView view;
  Managed* managed;
};

void require_pointer(const void* managed) {
  if (managed == nullptr) fail("from_dlpack: the pointer is null");
}

/// Another major version may lay out the other fields differently.
void require_known_version(const DLManagedTensorVersioned* managed) {
  require_pointer(managed);
  if (managed->version.major != runtime::dlpack_major_version) {
    fail("from_dlpack: the tensor is of DLPack {}.{}; expected major version {}",
         managed->version.major, managed->version.minor, runtime::dlpack_major_version);
  }
}

template <class Managed>
Tensor import_tensor(Managed* managed) {
  const auto imported = std::make_shared<Imported<Managed>>(managed);
  return {imported->view, imported};
}

template <class Managed>
Managed* export_tensor(Tensor tensor) {
  struct Exported {
    Tensor tensor;
    std::array<std::int64_t, max_rank> shape{};
    std::array<std::int64_t, max_rank> strides{};
    Managed managed{};
  };
  if (tensor.layout().is_tiled() || tensor.layout().is_ragged())
    fail("to_dlpack: DLPack cannot describe {}; use Tensor::copy_of first", tensor.layout());
  auto exported = std::make_unique<Exported>();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    exported->shape[axis] = tensor.shape()[axis];
    exported->strides[axis] = tensor.layout().stride(axis);
  }
  const Device device = tensor.device();
  Managed& managed = exported->managed;
  managed.dl_tensor = {
      .data = tensor.data(),
      .device = {device.kind == Device::Kind::cuda ? kDLCUDA : kDLCPU, device.index},
      .ndim = tensor.rank(),
      .dtype = to_dl_type(tensor.dtype()),
      .shape = exported->shape.data(),
      .strides = exported->strides.data()};
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  managed.manager_ctx = exported.get();
  exported->tensor = std::move(tensor);
  return &exported.release()->managed;
}

}  // namespace

Tensor from_dlpack(DLManagedTensor* managed) {
  require_pointer(managed);
  return import_tensor(managed);
}

Tensor from_dlpack_versioned(DLManagedTensorVersioned* managed) {
  require_known_version(managed);
  if ((managed->flags & runtime::dlpack_read_only) != 0)
    fail("from_dlpack_versioned: the tensor is read-only; use from_dlpack_read_only");
  return import_tensor(managed);
}

std::shared_ptr<const View> from_dlpack_read_only(DLManagedTensorVersioned* managed) {
  require_known_version(managed);
  const auto imported = std::make_shared<Imported<DLManagedTensorVersioned>>(managed);
  return {imported, &imported->view};
}

DLManagedTensor* to_dlpack(Tensor tensor) {
  return export_tensor<DLManagedTensor>(std::move(tensor));
}

DLManagedTensorVersioned* to_dlpack_versioned(Tensor tensor, bool read_only) {
  auto* const managed = export_tensor<DLManagedTensorVersioned>(std::move(tensor));
  managed->version = {.major = runtime::dlpack_major_version, .minor = 0};
  managed->flags = read_only ? runtime::dlpack_read_only : 0;
  return managed;
}

}  // namespace braze
