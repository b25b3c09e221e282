// What the verifiers of graph operations and of kernel operations share.
#pragma once

#include <llvm/Support/Error.h>
#include <mlir/IR/Operation.h>

#include "ir/index/conditions.h"

namespace braze::ir {

/// Reports the first of `checks` that fails. Each may rely on those before it.
template <class... Checks>
mlir::LogicalResult verify_all(mlir::Operation* op, Checks... checks) {
  const Unrecorded unrecorded;
  const auto passes = [&](llvm::Error error) {
    if (!error) return true;
    op->emitOpError(llvm::toString(std::move(error)));
    return false;
  };
  return mlir::success((passes(checks()) && ...));
}

inline llvm::Error require(bool holds, const char* message) {
  return holds ? llvm::Error::success() : llvm::createStringError(message);
}

}  // namespace braze::ir
