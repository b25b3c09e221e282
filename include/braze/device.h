#pragma once

#include <braze/export.h>

#include <cstdint>
#include <iosfwd>
#include <string>

namespace braze {

/// Where memory lives and kernels run. A view can describe CUDA memory, but only the CPU computes.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda };

  Kind kind = Kind::cpu;
  int index = 0;

  static const Device cpu;

  friend bool operator==(const Device&, const Device&) = default;
};

inline constexpr Device Device::cpu{};

/// "cpu", or as "cuda:0".
BRAZE_API std::string to_string(Device device);
BRAZE_API std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace braze
