// Keys that tell whether two pieces of IR compute the same thing, made faster than their text.
#pragma once

#include <mlir/IR/Operation.h>

#include <string>

namespace braze::ir {

/// Describes operations, but not their locations, nor which tensors they are applied to.
struct Structure {
  /// Equal for two lists of operations only if replacing `tensors` turns one into the other. It
  /// includes each tensor's type and layout, and the kind of operation that defines it.
  std::string key;
  /// The tensors that the operations use or define, in the order in which they first do.
  llvm::SmallVector<mlir::Value> tensors;
};

/// The key holds addresses, so it can be compared only with keys from the same context.
Structure structure_of(llvm::ArrayRef<mlir::Operation*> ops);

/// A cache of the text of one context's types, attributes and operation names, by their addresses.
using Spellings = llvm::DenseMap<const void*, std::string>;

/// A key for `root`, which uses no outside value, that is the same in every context and process.
std::string portable_structure_of(mlir::Operation* root, Spellings& spellings);

}  // namespace braze::ir
