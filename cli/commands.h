// The commands, once their options are parsed. Each throws a `braze::Error` for bad input.
#pragma once

#include <braze/aot.h>

#include <string>
#include <vector>

namespace braze::cli {

/// A model, what to call it with, and how to compile it.
struct Job {
  std::string model;
  /// Each is `NAME=FILE`.
  std::vector<std::string> inputs;
  /// Each is `NAME=8x3x224x224`.
  std::vector<std::string> shapes;
  /// Each is `SYMBOL=LENGTH` or, for `export`, `SYMBOL=LEAST:MOST`.
  std::vector<std::string> dims;
  /// For `export`, inputs whose values are to be constants.
  std::vector<std::string> statics;
  CompileOptions options;
};

struct BenchOptions {
  bool as_json = false;
  /// Whether to compare the outputs with the CPU's, and throw if they differ.
  bool verify = false;
  /// Whether a GPU's calls are timed as replays of a CUDA graph.
  bool replay = false;
  /// How many of the costliest kernels to list.
  std::size_t top = 10;
  /// How long to time calls for.
  double seconds = 0.5;
};

void run(const Job& job, const std::string& output_dir);
void bench(const Job& job, const BenchOptions& options);
/// The ranges come from the job.
void export_model(const Job& job, ExportOptions options);
void dump(const Job& job, Stage stage);
/// Returns whether every case passed. `rtol` is the relative tolerance for `f32` and `f64`.
bool check(const std::vector<std::string>& cases, double rtol, const CompileOptions& options);
void info();
void cache(bool clear);

}  // namespace braze::cli
