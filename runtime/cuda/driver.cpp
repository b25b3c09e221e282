#include "runtime/cuda/driver.h"

#include <braze/gpu.h>

#include "runtime/fail.h"

namespace braze {

using runtime::cuda::Driver;

Driver& Driver::of(Device device) {
  if (device.kind == Device::Kind::cuda) return gpu(device.index);
  if (device == Device::cuda_emulator) return emulator();
  fail("there is no device {}; expected cpu, cuda or cuda-emulator", device);
}

Tensor runtime::cuda::upload(const View& view, Device device) {
  return Tensor::copy_of(view, device, Driver::of(device).own_stream());
}

void synchronize(Device device, Stream stream) {
  if (device != Device::cpu) Driver::of(device).synchronize(stream);
}

double time_on_gpu(Device device, const std::function<void()>& enqueue, Stream stream) {
  if (device.kind != Device::Kind::cuda) fail("time_on_gpu: {} is no GPU; expected cuda", device);
  return Driver::of(device).time(enqueue, stream);
}

}  // namespace braze
