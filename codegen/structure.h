#pragma once

#include <mlir/IR/Operation.h>

#include <string>

namespace braze::codegen {

/// The text of one context's types, attributes and operation names, by their addresses.
using Spellings = llvm::DenseMap<const void*, std::string>;

/// Bytes that are equal for two operations only if their text is, and that are the same in every
/// process. Once `spellings` is filled, this takes a fraction of the time that printing does.
std::string structure_of(mlir::Operation* root, Spellings& spellings);

}  // namespace braze::codegen
