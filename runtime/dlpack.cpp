#include <braze/dlpack.h>
#include <dlpack/dlpack.h>

#include "runtime/fail.h"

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
  case kDLCUDA: return {.kind = Device::Kind::cuda, .index = device.device_id};
  default:
    fail("from_dlpack: device type {} is unknown; expected CPU or CUDA memory",
         static_cast<int>(device.device_type));
  }
}

/// What a consumer of `to_dlpack` keeps alive.
struct Exported {
  Tensor tensor;
  std::array<std::int64_t, max_rank> shape{};
  std::array<std::int64_t, max_rank> strides{};
  DLManagedTensor managed{};
};

void release(DLManagedTensor* managed) {
  if (managed->deleter != nullptr) managed->deleter(managed);
}

}  // namespace

Tensor from_dlpack(DLManagedTensor* managed) {
  if (managed == nullptr) fail("from_dlpack: the pointer is null");
  const DLTensor& source = managed->dl_tensor;
  if (source.ndim < 0) fail("from_dlpack: the rank is {}; expected 0 to {}", source.ndim, max_rank);
  if (source.ndim > 0 && source.shape == nullptr)
    fail("from_dlpack: the rank is {}, but the shape is null", source.ndim);
  const Shape shape = std::span(source.shape, source.ndim);
  const Layout layout = source.strides == nullptr
                            ? Layout::dense(shape)
                            : Layout::strided(shape, std::span(source.strides, source.ndim));
  auto* data = static_cast<std::byte*>(source.data);
  const MutableView view(data == nullptr ? data : data + source.byte_offset,
                         from_dl_type(source.dtype), layout, from_dl_device(source.device));
  // Unlike a shared_ptr with a deleter, this releases nothing if it runs out of memory.
  using Owner = std::unique_ptr<DLManagedTensor, void (*)(DLManagedTensor*)>;
  auto owner = std::make_shared<Owner>(managed, release);
  return {view, std::move(owner)};
}

DLManagedTensor* to_dlpack(Tensor tensor) {
  if (tensor.layout().is_tiled() || tensor.layout().is_ragged())
    fail("to_dlpack: DLPack cannot describe {}; use Tensor::copy_of first", tensor.layout());
  auto exported = std::make_unique<Exported>();
  for (int axis = 0; axis < tensor.rank(); ++axis) {
    exported->shape[axis] = tensor.shape()[axis];
    exported->strides[axis] = tensor.layout().stride(axis);
  }
  const Device device = tensor.device();
  exported->managed = {
      .dl_tensor = {.data = tensor.data(),
                    .device = {device.kind == Device::Kind::cuda ? kDLCUDA : kDLCPU, device.index},
                    .ndim = tensor.rank(),
                    .dtype = to_dl_type(tensor.dtype()),
                    .shape = exported->shape.data(),
                    .strides = exported->strides.data()},
      .manager_ctx = exported.get(),
      .deleter = [](DLManagedTensor* self) { delete static_cast<Exported*>(self->manager_ctx); }};
  exported->tensor = std::move(tensor);
  return &exported.release()->managed;
}

}  // namespace braze
