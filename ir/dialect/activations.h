// The functions that a `braze.activation` can name.
#pragma once

#include "ir/dialect/term.h"

namespace braze::ir {

struct Activation {
  struct Arguments {
    Term x;
    llvm::ArrayRef<double> parameters;
    /// Whether an error of 1e-4 will do.
    bool fast;
  };

  llvm::StringLiteral name;
  /// Appends the function's primitives. `x` is never a half float.
  Term (*formula)(const Arguments&);
  llvm::SmallVector<llvm::StringLiteral, 2> parameters;
  Elements accepted = Elements::floats;
  /// Whether the first parameter is a divisor.
  bool divides = false;
};

llvm::Expected<const Activation*> find_activation(llvm::StringRef name);
/// Checks that `op` names a function, and gives it what it takes.
llvm::Error check_activation(ActivationOp op);

/// These append the primitives that compute the operation.
mlir::Value expand(TensorBuilder& builder, ActivationOp op, bool fast);
mlir::Value expand(TensorBuilder& builder, ClipOp op);
mlir::Value expand(TensorBuilder& builder, PreluOp op);

}  // namespace braze::ir
