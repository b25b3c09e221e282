// braze-accuracy: prints the worst error of each function, over every f32 and a sample of f64.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "tests/accuracy/meter.h"

namespace braze::accuracy {
namespace {

struct Options {
  std::vector<std::string> names;
  std::int64_t samples = 4'000'000;
  bool sample_only = false;
  bool fast = false;
};

/// Prints two cells of the table, and returns whether the bound holds.
template <class T>
bool report(const Subject& subject, const Options& options) {
  Meter<T> meter(subject, options.fast ? Math::fast : Math::strict);
  meter.measure_special_values();
  meter.measure_sample(options.samples);
  if constexpr (std::same_as<T, float>) {
    if (subject.unary != nullptr && !options.sample_only) meter.measure_every_value();
  }
  const Worst& worst = meter.worst();
  const bool holds = worst.error <= meter.bound();
  fmt::print(" {:.2f}{} | {}", worst.error, holds ? "" : " (past the bound)",
             static_cast<T>(worst.x));
  if (subject.binary != nullptr) fmt::print(", {}", static_cast<T>(worst.y));
  fmt::print(" |");
  return holds;
}

int run(const Options& options) {
  fmt::print("| Function | `f32` | at | `f64` | at |\n| --- | --- | --- | --- | --- |\n");
  bool holds = true;
  for (const Subject& subject : subjects()) {
    if (!options.names.empty() && std::ranges::count(options.names, subject.name) == 0) continue;
    fmt::print("| `{}` |", subject.name);
    holds &= report<float>(subject, options);
    holds &= report<double>(subject, options);
    fmt::print("\n");
    std::fflush(stdout);
  }
  return holds ? 0 : 1;
}

}  // namespace
}  // namespace braze::accuracy

int main(int argc, char** argv) try {
  std::vector<std::string> known;
  for (const auto& subject : braze::accuracy::subjects()) known.emplace_back(subject.name);

  braze::accuracy::Options options;
  CLI::App app(
      "Prints the worst error of braze's functions, in ULP. Fails if one is past its bound.");
  app.add_option("function", options.names, "The functions to measure; by default all")
      ->check(CLI::IsMember(known));
  app.add_option("--samples", options.samples, "Random inputs for each function and type")
      ->check(CLI::NonNegativeNumber)
      ->capture_default_str();
  app.add_flag("--sample-only", options.sample_only, "Do not go through every f32");
  app.add_flag("--fast", options.fast, "Measure Math::fast, in units of 1e-4");
  CLI11_PARSE(app, argc, argv);
  return braze::accuracy::run(options);
} catch (const std::exception& error) {
  std::fprintf(stderr, "braze-accuracy: %s\n", error.what());
  return 1;
}
