// `braze check`: folders laid out as the ONNX project's test cases are.

#include <braze/gpu.h>
#include <braze/onnx.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <optional>

#include "commands.h"
#include "model.h"
#include "text.h"

namespace braze::cli {
namespace {

namespace fs = std::filesystem;

struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

Tolerance tolerance_for(DType dtype, double rtol) {
  if (dtype == DType::f16) return {.relative = 2e-3, .absolute = 1e-4};
  if (dtype == DType::bf16) return {.relative = 1.6e-2, .absolute = 1e-3};
  return {.relative = rtol, .absolute = 1e-6};
}

bool agree(const Scalar& actual, const Scalar& expected, const Tolerance& tolerance) {
  if (is_signed_integer(expected.dtype()))
    return actual.as<std::int64_t>() == expected.as<std::int64_t>();
  if (!is_float(expected.dtype()))
    return actual.as<std::uint64_t>() == expected.as<std::uint64_t>();
  const auto got = actual.as<double>();
  const auto wanted = expected.as<double>();
  if (std::isnan(wanted)) return std::isnan(got);
  // The tolerance around an infinity would admit anything.
  if (std::isinf(wanted)) return got == wanted;
  return std::abs(got - wanted) <= tolerance.absolute + (tolerance.relative * std::abs(wanted));
}

Scalar element(const Tensor& dense, std::int64_t position) {
  const auto* bytes = static_cast<const std::byte*>(dense.data());
  return Scalar::load(dense.dtype(), bytes + (position * size_of(dense.dtype())));
}

PerAxis coordinates_of(std::int64_t position, const Shape& shape) {
  PerAxis coordinates = shape;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    coordinates[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return coordinates;
}

// Absent if the tensors agree.
std::optional<std::string> difference(const Tensor& actual, const Tensor& expected, double rtol) {
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return fmt::format("expected {} {}, actual {} {}", to_string(expected.dtype()),
                       to_string(expected.shape()), to_string(actual.dtype()),
                       to_string(actual.shape()));
  }
  const Tolerance tolerance = tolerance_for(expected.dtype(), rtol);
  const std::int64_t elements = expected.shape().elements();
  std::int64_t first = 0;
  std::int64_t count = 0;
  for (std::int64_t i = 0; i < elements; ++i) {
    if (!agree(element(actual, i), element(expected, i), tolerance) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  return fmt::format("at {}: expected {}, actual {} ({} of {} elements differ)",
                     to_string(coordinates_of(first, expected.shape())),
                     to_string(element(expected, first)), to_string(element(actual, first)), count,
                     elements);
}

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
    const OnnxModel model = OnnxModel::load(folder / "model.onnx");
    const Function function = model.function(options);
    const std::vector<std::string> names = model.output_names();
    for (const fs::path& data_set : data_sets_in(folder)) {
      const std::vector<Tensor> expected = load_tensors(data_set, "output", names.size());
      const std::vector<Tensor> arguments = moved_to(
          options.device, load_tensors(data_set, "input", model.inputs().size()), model.inputs());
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
  synchronize(
      options.device);  // Without the device, one error says more than a failure for each case.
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
