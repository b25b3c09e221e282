#include <braze/device.h>

#include <array>
#include <ostream>

namespace braze {

std::string to_string(Device device) {
  if (device == Device::cpu) return "cpu";
  if (device == Device::cuda_emulator) return "cuda-emulator";
  static constexpr std::array kinds = {"cpu:", "cuda:", "cuda-emulator:"};
  return kinds.at(static_cast<std::size_t>(device.kind)) + std::to_string(device.index);
}

std::ostream& operator<<(std::ostream& stream, Device device) {
  return stream << to_string(device);
}

}  // namespace braze
