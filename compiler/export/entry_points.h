#pragma once

#include <llvm/ADT/ArrayRef.h>

#include "compiler/export/signature.h"

namespace braze::compiler {

/// What an export's own object file holds, beside the functions of its header.
struct LibraryData {
  std::string tables;
  /// The symbol of each kernel.
  std::vector<std::string> kernels;
  /// The whole weights file, or nothing.
  std::string built_in_weights;
};

/// The name that a symbol has inside an export. No C program can have it too.
inline std::string private_symbol(const Signature& signature, llvm::StringRef symbol) {
  return signature.name + '.' + symbol.str();
}

/// An object file that defines the functions of the header, and runs on any CPU of its
/// architecture. They pass their arguments on to runtime/standalone/run.cpp.
std::string entry_points_object(const Signature& signature, const LibraryData& data,
                                bool is_for_aarch64);

}  // namespace braze::compiler
