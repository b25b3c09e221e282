// Which operands an operation accepts, and the shape of its result. The verifiers and the graph API
// both ask here, so a refusal is worded for users, to follow the operation's name.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FormatVariadic.h>

#include <string>

#include "ir/dialect/ops.h"
#include "ir/dialect/tensors.h"

namespace braze::ir {

using Axes = llvm::SmallVector<std::int64_t, 6>;

/// The most elements in a tensor. For an empty tensor, the limit applies to its other extents.
inline constexpr std::int64_t element_limit = std::int64_t{1} << 46;
/// No part of an index map may pass this, which leaves room to compose maps without overflow.
inline constexpr std::int64_t index_limit = std::int64_t{1} << 56;
/// The most atoms in one expression of an index map.
inline constexpr std::int64_t atom_limit = 1000;

/// A message gives a size's value in the call at hand.
inline std::int64_t as_said(const Size& size) { return size.example(); }
const auto& as_said(const auto& other) { return other; }

template <class... Args>
llvm::Error refuse(const char* format, const Args&... args) {
  return llvm::createStringError(llvm::formatv(format, as_said(args)...).str());
}

/// These print as users write: "[2, 3]", and "u8" or "bool".
std::string describe(llvm::ArrayRef<std::int64_t> values);
std::string describe(Sizes values);
std::string describe(mlir::Type element);

bool contains(Elements family, mlir::Type element);
llvm::Error check_element(mlir::Type element, Elements accepted);
llvm::Error check_same_element(mlir::Type a, mlir::Type b);

llvm::Error check_size(Sizes shape);
/// Counts a negative `axis` from the end of `rank` axes. `shape` is for the message.
llvm::Expected<std::int64_t> resolve_axis(std::int64_t axis, std::int64_t rank, Sizes shape);

/// A bound on the absolute value of `e`, and of every part of it, over the positions of `shape`,
/// which must have an axis for each variable. It saturates past `index_limit`.
Size magnitude(const IndexExpr& e, Sizes shape);
/// Checks that `map` takes the positions of `shape` to `count` coordinates, within the limits
/// above.
llvm::Error check_map(llvm::ArrayRef<IndexExpr> map, Sizes shape, std::size_t count);

llvm::Expected<Extents> broadcast_shape(Sizes a, Sizes b);
/// The shape that all the `tensors` broadcast to.
llvm::Expected<Extents> broadcast_shape(mlir::ValueRange tensors);
/// Checks that `shape` broadcasts to `target` without changing it.
llvm::Error check_broadcast(Sizes shape, Sizes target);

/// `axes` must ascend.
llvm::Expected<Extents> reduced_shape(Sizes shape, llvm::ArrayRef<std::int64_t> axes);
llvm::Expected<Extents> concatenated_shape(mlir::ValueRange parts, std::int64_t axis);
llvm::Expected<Extents> padded_shape(Sizes shape, PadMode mode, Sizes begin, Sizes end);

/// Checks that `p` is the power of a norm.
llvm::Error check_power(double p);

}  // namespace braze::ir
