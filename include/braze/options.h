#pragma once

#include <braze/device.h>
#include <braze/layout.h>
#include <braze/threads.h>

#include <string>
#include <string_view>
#include <vector>

namespace braze {

/// How accurate the transcendental functions, and the activations made of them, must be.
enum class Math : std::uint8_t {
  /// Within 4 ULP, or 8 for an activation.
  strict,
  /// Within 1e-4: absolutely for results below 1, and relatively above. NaN and the limits at
  /// infinity are kept. A convolution may also use Winograd's method, which mixes neighbours.
  fast,
};

/// An axis of an argument whose length changes from call to call.
struct DynamicAxis {
  /// The position of the argument among the function's parameters.
  int argument = 0;
  /// A negative axis counts from the end.
  int axis = 0;
  /// Axes that share a name must be equally long. It may be empty.
  std::string name = {};
};

/// For `compile` and `jit`.
struct CompileOptions {
  Device device = Device::cpu;
  /// When false, each operation is a kernel of its own.
  bool fuse = true;
  /// The most threads that a call may use, the caller's included. 0 is `default_thread_count()`.
  int threads = 0;
  /// The caller's thread pool. If it is empty, braze uses its own.
  ParallelFor parallel_for = {};
  /// The layouts that `compile` compiles for at once: one for each input, or none for dense ones.
  std::vector<Layout> input_layouts = {};
  /// The layouts of the outputs, likewise. Results that braze allocates have these layouts.
  std::vector<Layout> output_layouts = {};
  Math math = Math::strict;
  /// How many signatures stay compiled, at least 1. The least recently used are evicted.
  int max_signatures = 1024;
  /// The GPU architecture to write PTX for, such as "sm_90". If it is empty, the device is asked.
  /// Naming one lets `dump` run without a GPU.
  std::string chip = {};
  /// Whether kernels for sm_90 and later move tiles with the bulk tensor copy, where they can.
  bool bulk_copies = false;
  /// For a `Function`. A call that is new only in these lengths is served without running the
  /// builder again, unless that asked an `Expr` for a `shape()` that depends on them.
  std::vector<DynamicAxis> dynamic_axes = {};
};

/// A step of compilation that can be printed.
enum class Stage : std::uint8_t {
  graph,     ///< As built.
  lowered,   ///< As primitives.
  fused,     ///< As kernels, with their schedules and the reason for each buffer between them.
  loops,     ///< As vector loops, or as what one thread of a GPU does.
  llvm,      ///< As optimised LLVM IR.
  assembly,  ///< As machine instructions, or PTX. Its name is "asm".
  dot,       ///< As a Graphviz picture, with a box around each kernel.
};

/// The name that `braze dump --stage` takes.
BRAZE_API std::string_view to_string(Stage stage);
/// The inverse of `to_string`. Throws for any other name.
BRAZE_API Stage parse_stage(std::string_view name);

}  // namespace braze
