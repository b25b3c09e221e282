// usage: braze-time-exports [--cpu CPU] [--dim NAME LEAST MOST]... [--seconds S] MODEL_DIR...
//
// Exports whole models, checks their results, and times them beside the JIT. A folder holds
// model.onnx, input_K.npy and expected_K.npy. Code for AArch64 runs under qemu, and is only
// checked.

#include <braze/npy.h>
#include <braze/onnx.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <chrono>
#include <cmath>

#include "tests/support/exported.h"

namespace {

using namespace braze;
using Clock = std::chrono::steady_clock;

constexpr int rounds = 3;

struct Settings {
  std::vector<std::string> folders;
  std::vector<std::string> cpus;
  std::vector<std::tuple<std::string, std::int64_t, std::int64_t>> dims;
  double seconds = 0.7;
};

std::vector<Tensor> load_all(const std::string& folder, const char* kind, std::size_t count) {
  std::vector<Tensor> tensors(count);
  for (std::size_t i = 0; i < count; ++i)
    tensors[i] = load_npy(fmt::format("{}/{}_{}.npy", folder, kind, i));
  return tensors;
}

/// The largest, over outputs in `f32`, of the error's norm as a share of the expected one's.
double error_of(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  double worst = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if (actual[i].shape() != expected[i].shape()) return INFINITY;
    double error = 0;
    double norm = 0;
    const float* given = actual[i].values<float>().data();
    for (const double value : expected[i].values<float>()) {
      error += std::pow(*given++ - value, 2);
      norm += value * value;
    }
    if (std::isnan(error)) return NAN;
    if (error > 0) worst = std::max(worst, std::sqrt(error / norm));
  }
  return worst;
}

double median_seconds(const std::function<void()>& call, double seconds) {
  std::vector<double> times;
  const auto end = Clock::now() + std::chrono::duration<double>(seconds);
  while (times.size() < 5 || Clock::now() < end) {
    const Clock::time_point start = Clock::now();
    call();
    times.push_back(std::chrono::duration<double>(Clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Prints a row, and returns the export's time over the JIT's.
double measure(const std::string& folder, const Settings& settings) {
  const OnnxModel model = OnnxModel::load(folder + "/model.onnx");
  const std::vector<Tensor> inputs = load_all(folder, "input", model.inputs().size());
  const std::vector<Tensor> expected = load_all(folder, "expected", model.outputs().size());

  ExportOptions options{.cpus = settings.cpus};
  test::Exported::Call call{.threads = default_thread_count()};
  auto unused = settings.dims;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    for (int axis = 0; axis < inputs[i].rank(); ++axis) {
      const std::string symbol = model.inputs()[i].shape->at(axis).symbol;
      const auto dim =
          std::ranges::find(unused, symbol, [](const auto& item) { return std::get<0>(item); });
      if (dim == unused.end()) continue;
      options.dims.push_back({symbol, std::get<1>(*dim), std::get<2>(*dim)});
      call.lengths.push_back(inputs[i].shape()[axis]);
      unused.erase(dim);
    }
  }
  const Clock::time_point start = Clock::now();
  test::Exported exported(model.function(), {inputs.begin(), inputs.end()}, options);
  const std::chrono::duration<double> export_time = Clock::now() - start;
  const std::vector<Tensor> types(expected.size(), Tensor(DType::f32, Shape{0}));
  const std::vector<Tensor> actual = exported.call(inputs, types, call);
  fmt::print("{:<16} {:>5} {:>8.1f} {:>8} {:>9.1e}",
             std::filesystem::path(folder).filename().string(), exported.library().plans,
             export_time.count(), std::filesystem::file_size(exported.library().archive) / 1000,
             error_of(actual, expected));
  if (exported.is_for_aarch64()) return 1;

  const Function function = model.function();
  std::vector<Tensor> results = function.call(inputs);
  const bool has_same_bits = std::ranges::equal(actual, results, test::have_same_bits);
  const std::vector<MutableView> views(results.begin(), results.end());
  double jit = INFINITY;
  double warm = INFINITY;
  double first = INFINITY;
  call.seconds = settings.seconds;
  for (int round = 0; round < rounds; ++round) {
    jit = std::min(jit, median_seconds([&] { function.run(inputs, views); }, settings.seconds));
    exported.call(inputs, types, call);
    warm = std::min(warm, exported.median_seconds);
    first = std::min(first, exported.seconds_to_first_result);
  }
  fmt::print(" {:>9} {:>8.2f} {:>9.2f} {:>6.2f} {:>8.2f}", has_same_bits ? "yes" : "NO", 1e3 * jit,
             1e3 * warm, warm / jit, 1e3 * first);
  return warm / jit;
}

}  // namespace

int main(int argc, char** argv) {
  Settings settings;
  CLI::App app("Times exported models beside the JIT.");
  app.add_option("MODEL_DIR", settings.folders)->required();
  app.add_option("--cpu", settings.cpus)->allow_extra_args(false);
  app.add_option("--dim", settings.dims, "Keeps this symbol, in the models that have it")
      ->allow_extra_args(false);
  app.add_option("--seconds", settings.seconds, "The length of each of three rounds");
  CLI11_PARSE(app, argc, argv);

  fmt::print(
      "model            plans export s  code KB     error same bits   JIT ms export ms  ratio "
      "first ms\n");
  double logarithms = 0;
  int count = 0;
  for (const std::string& folder : settings.folders) {
    try {
      logarithms += std::log(measure(folder, settings));
      ++count;
    } catch (const UsageError& error) {
      fmt::print("{}: {}", folder, error.what());
    }
    fmt::print("\n");
    std::fflush(stdout);
  }
  fmt::print("geometric mean of the ratios: {:.3f}\n", std::exp(logarithms / count));
}
