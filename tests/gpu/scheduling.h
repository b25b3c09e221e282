#pragma once

#include "tests/support/matches.h"
#include "tests/support/trial.h"

namespace braze::test {

/// Runs a trial on the emulator, and keeps its PTX and its traffic.
struct Scheduling {
  Twin input(const Shape& shape, DType dtype = DType::f32) {
    return trial.input(random.array(dtype, shape));
  }

  /// Checks the results, with buffers that are aligned and perhaps not.
  void run(bool bulk_copies = false, const std::string& chip = "") {
    const CompileOptions options{
        .device = Device::cuda_emulator, .chip = chip, .bulk_copies = bulk_copies};
    std::optional<Trial::Run> aligned;
    traffic = count_traffic([&] { aligned = trial.run(options, End::low); });
    trial.compare(*aligned, trial.run({.device = Device::cuda_emulator, .chip = chip}, End::high),
                  Trial::Agree::in_every_bit);
    ptx = aligned->executable.dump(Stage::assembly);
    kernels = aligned->executable.kernel_count();
    bytes = 0;
    for (const auto& side : {aligned->executable.inputs(), aligned->executable.outputs()}) {
      for (const TensorInfo& port : side) bytes += port.layout.span() * size_of(port.dtype);
    }
  }

  std::ptrdiff_t count(const char* pattern) const { return testing::count_matches(ptx, pattern); }
  /// The bytes of the sectors that warps touch, over those of the inputs and outputs.
  double excess() const {
    return 32.0 * static_cast<double>(traffic.sectors) / static_cast<double>(bytes);
  }

  Random random;
  Trial trial;
  std::size_t bytes = 0;
  Traffic traffic;
  std::string ptx;
  std::size_t kernels = 0;
};

}  // namespace braze::test
