// `braze check`: folders laid out as the ONNX project's test cases are.

#include <braze/gpu.h>
#include <braze/onnx.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <optional>

#include "commands.h"
#include "compare.h"
#include "model.h"
#include "progress.h"
#include "text.h"

namespace braze::cli {
namespace {

namespace fs = std::filesystem;

// `kind` is "input" or "output".
std::vector<Tensor> load_tensors(const fs::path& data_set, std::string_view kind,
                                 std::size_t count) {
  const auto path = [&](std::size_t i) { return data_set / fmt::format("{}_{}.pb", kind, i); };
  if (fs::exists(path(count)))
    refuse("{}: the model has only {} {}s", quote(path(count).string()), count, kind);
  std::vector<Tensor> tensors(count);
  for (std::size_t i = 0; i < count; ++i) tensors[i] = load_onnx_tensor(path(i));
  return tensors;
}

std::vector<fs::path> data_sets_in(const fs::path& folder) {
  std::vector<fs::path> data_sets;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().filename().string().starts_with("test_data_set_")) data_sets.push_back(entry);
  }
  if (data_sets.empty()) refuse("has no test_data_set_N folder");
  std::ranges::sort(data_sets);
  return data_sets;
}

// A line for each output that is wrong, and for an error that ends the case.
std::vector<std::string> faults_of(const fs::path& folder, double rtol,
                                   const CompileOptions& options) {
  std::vector<std::string> faults;
  try {
    const OnnxModel model = load_onnx(folder / "model.onnx");
    const Function function = model.function(options);
    const std::vector<std::string> names = model.output_names();
    for (const fs::path& data_set : data_sets_in(folder)) {
      const std::vector<Tensor> expected = load_tensors(data_set, "output", names.size());
      const std::vector<Tensor> arguments = moved_to(
          options.device, load_tensors(data_set, "input", model.inputs().size()), model.inputs());
      const Progress progress("checking");
      const std::vector<Tensor> actual = moved_to(Device::cpu, function.call(arguments));
      for (std::size_t i = 0; i < names.size(); ++i) {
        if (const std::optional<std::string> fault = difference(actual[i], expected[i], rtol)) {
          faults.push_back(fmt::format("{}: output {} {}: {}",
                                       one_line(data_set.filename().string()), i, quote(names[i]),
                                       *fault));
        }
      }
    }
  } catch (const std::exception& error) {
    faults.push_back(cause_of(error));
  }
  return faults;
}

}  // namespace

bool check(const std::vector<std::string>& cases, double rtol, const CompileOptions& options) {
  // Without the device, one error says more than a failure for each case.
  synchronize(options.device);
  using Clock = std::chrono::steady_clock;
  const std::string total = std::to_string(cases.size());
  std::size_t failed = 0;
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string name = one_line(cases[i]);
    // The name goes out first, to show which case is taking long.
    write(fmt::format("[{:>{}}/{}] {} ", i + 1, total.size(), total, name));
    const Clock::time_point start = Clock::now();
    const std::vector<std::string> faults = faults_of(cases[i], rtol, options);
    const std::chrono::duration<double, std::milli> time = Clock::now() - start;
    write(fmt::format("{} ({:.0f} ms)\n", faults.empty() ? "ok" : "FAILED", time.count()));
    for (const std::string& fault : faults) fmt::print(stderr, "{}: {}\n", name, fault);
    if (!faults.empty()) ++failed;
  }
  write(fmt::format("{} passed, {} failed\n", cases.size() - failed, failed));
  return failed == 0;
}

}  // namespace braze::cli
