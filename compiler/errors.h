// How errors leave LLVM and MLIR, which must not be thrown through.
#pragma once

#include <llvm/Support/Error.h>

#include <cstdlib>

#include "runtime/fail.h"

namespace braze::compiler {

/// Whether to check the IR after every step, as tests do. It doubles the time that planning takes.
inline bool should_verify() { return !llvm::StringRef(std::getenv("BRAZE_VERIFY")).empty(); }

/// Returns the value of `result`, or throws its error as a `Kind`, after `what`.
template <class Kind, class T>
T or_throw(llvm::Expected<T> result, std::string_view what) {
  if (!result) fail<Kind>("{}: {}", what, llvm::toString(result.takeError()));
  return std::move(*result);
}

}  // namespace braze::compiler
