// Python's arrays as views, and tensors as Python's arrays. Neither way copies.
#pragma once

#include <braze/arguments.h>
#include <nanobind/nanobind.h>

#include <memory_resource>
#include <vector>

namespace braze::python {

namespace nb = nanobind;

/// A view of a NumPy array or scalar, a DLPack producer or a DLPack capsule.
struct Array {
  /// It keeps the memory alive, and must be destroyed with the GIL.
  struct Owner {
    nb::object numpy;
    std::shared_ptr<const void> dlpack;
  };

  /// A NumPy array that is misaligned, or in the other byte order, is copied.
  static Array to_read(nb::handle source);
  static Array to_write(nb::handle source);

  MutableView view;
  Owner owner;
};

/// A tensor that keeps an array alive, and that any thread may destroy.
Tensor share(nb::handle source);

/// A sequence of arrays and Python numbers, as the arguments of a call.
class ArgumentList {
 public:
  explicit ArgumentList(nb::handle sequence);
  operator Arguments() const { return arguments_; }

 private:
  /// Enough for the arguments of most calls.
  std::array<std::byte, 4096> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::vector<Array::Owner> owners_{&memory_};
  std::pmr::vector<Argument> arguments_{&memory_};
};

/// Whether this is exactly a `bool`, an `int` or a `float`. NumPy's scalars have types of their
/// own.
bool is_number(nb::handle source);
/// A `boolean`, an `f64`, or an `i64` unless only a `u64` holds it.
Scalar to_number(nb::handle source);
bool is_numpy_array(nb::handle source);

/// A NumPy array or, for `bf16` or on a GPU, a `braze.Tensor`.
nb::object to_python(Tensor tensor);

/// From anything that `numpy.dtype` takes, or from what prints as "bfloat16".
DType to_dtype(nb::handle source);
/// A `numpy.dtype`, or the string "bfloat16".
nb::object to_python(DType dtype);

}  // namespace braze::python
