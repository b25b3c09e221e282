#pragma once

#include <braze/export.h>

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

struct CUstream_st;  // NOLINT(readability-identifier-naming)

namespace braze {

/// Where memory lives and kernels run. The second GPU is `{Device::Kind::cuda, 1}`.
struct Device {
  enum class Kind : std::uint8_t { cpu, cuda, cuda_emulator };

  Kind kind = Kind::cpu;
  int index = 0;

  static const Device cpu;
  /// The first NVIDIA GPU.
  static const Device cuda;
  /// Runs a GPU's kernels on the CPU, slowly, and checks what they do. Any of the host's memory can
  /// be viewed as its own.
  static const Device cuda_emulator;

  friend bool operator==(const Device&, const Device&) = default;
};

inline constexpr Device Device::cpu{};
inline constexpr Device Device::cuda{.kind = Kind::cuda};
inline constexpr Device Device::cuda_emulator{.kind = Kind::cuda_emulator};

/// A `cudaStream_t` or a `CUstream`, in the device's primary context. Null is the default stream.
/// The CPU and the emulator ignore it, and finish each call before it returns.
using Stream = CUstream_st*;

/// The name of a device: "cpu", "cuda-emulator", "cuda:0" and so on.
BRAZE_API std::string to_string(Device device);
/// The reverse, which also takes "cuda" for the first GPU. Throws for any other text.
BRAZE_API Device parse_device(std::string_view name);
BRAZE_API std::ostream& operator<<(std::ostream& stream, Device device);

}  // namespace braze
