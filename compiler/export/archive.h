#pragma once

#include "compiler/artifact.h"
#include "compiler/export/entry_points.h"

namespace braze::compiler {

/// The static library of an export: the JIT's object files, the standalone runtime, and the entry
/// points. Only those last have symbols that another export or a C program could clash with.
/// `data.kernels` is filled in here.
std::string write_archive(const Signature& signature, llvm::ArrayRef<Object> kernels,
                          LibraryData data, bool is_for_aarch64);

}  // namespace braze::compiler
