#include <braze/device.h>

#include <array>
#include <charconv>
#include <ostream>

#include "runtime/fail.h"

namespace braze {

std::string to_string(Device device) {
  if (device == Device::cpu) return "cpu";
  if (device == Device::cuda_emulator) return "cuda-emulator";
  static constexpr std::array kinds = {"cpu:", "cuda:", "cuda-emulator:"};
  return kinds.at(static_cast<std::size_t>(device.kind)) + std::to_string(device.index);
}

Device parse_device(std::string_view name) {
  if (name == "cuda") return Device::cuda;
  Device numbered = Device::cuda;
  std::from_chars(name.data() + (name.find(':') + 1), name.data() + name.size(), numbered.index);
  for (const Device device : {Device::cpu, Device::cuda_emulator, numbered}) {
    if (name == to_string(device) && device.index >= 0) return device;
  }
  fail("the device is {}; expected cpu, cuda, cuda:N or cuda-emulator", quote(name));
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

}  // namespace braze
