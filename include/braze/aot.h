// Compiling ahead of time, into a C library that needs neither braze nor LLVM.
#pragma once

#include <braze/function.h>

#include <string>
#include <vector>

namespace braze {

/// The lengths that a dynamic axis may have. Both ends are included.
struct DimRange {
  /// The name of a `DynamicAxis` of a function, or of a `symbolic::symbol` of a graph.
  std::string name;
  std::int64_t min = 1;
  std::int64_t max = 1;
};

/// For `export_library`.
struct ExportOptions {
  /// The name of the C function. The files are `NAME.h`, `libNAME.a` and `NAME.weights`.
  std::string name;
  /// Where the files go. It is made if it is missing.
  std::string output_dir = ".";
  /// Each of these becomes an argument of the C function. A function's other axes keep the lengths
  /// of the prototypes. A graph needs a range for each of its symbols.
  std::vector<DimRange> dims = {};
  /// LLVM's names for CPUs of one architecture, such as "x86-64-v3" or "cortex-a76". The library
  /// runs the best that its machine can. With none, it is for the CPU that the JIT compiles for.
  std::vector<std::string> cpus = {};
  /// Weights of at most this many bytes are built into the library.
  std::size_t max_built_in_bytes = 16 << 10;
};

/// What `export_library` wrote.
struct ExportedLibrary {
  /// The paths of the files.
  std::string header;
  std::string archive;
  std::string weights;
  /// Whether a call needs the weights file, or they are built in too.
  bool needs_weights = false;
  /// The classes of sizes that were compiled for, on all the CPUs together.
  std::size_t plans = 0;
  /// If the function rejects some sizes within the ranges, one of them and the reason.
  std::string rejected_sizes;
};

/// The most classes of sizes that an export may have for each CPU.
inline constexpr std::size_t max_exported_plans = 256;

/// Compiles `function` for dense arguments of these types and shapes, and writes it as a C library.
/// Static arguments become constants. The function's `math` and `fuse` apply, and its `threads` are
/// those that the tiles are cut for. Throws, and changes no file, if it cannot be exported.
BRAZE_API ExportedLibrary export_library(const Function& function,
                                         const std::vector<Prototype>& arguments,
                                         const ExportOptions& options);
/// The same for a graph.
BRAZE_API ExportedLibrary export_library(const Graph& graph, const ExportOptions& options,
                                         const CompileOptions& compile_options = {});

}  // namespace braze
