// Which operands an operation accepts, and the shape of its result. The verifiers and the graph API
// both ask here, so a refusal is worded for users, to follow the operation's name.
#pragma once

#include <llvm/Support/Error.h>
#include <llvm/Support/FormatVariadic.h>

#include <string>

#include "ir/dialect/ops.h"
#include "ir/dialect/tensors.h"

namespace braze::ir {

using Extents = llvm::SmallVector<std::int64_t, 6>;

/// The most elements in a tensor. For an empty tensor, the limit applies to its other extents.
inline constexpr std::int64_t element_limit = std::int64_t{1} << 46;
/// No part of an index map may pass this, which leaves room to compose maps without overflow.
inline constexpr std::int64_t index_limit = std::int64_t{1} << 56;
/// The most atoms in one expression of an index map.
inline constexpr std::int64_t atom_limit = 1000;

template <class... Args>
llvm::Error refuse(const char* format, const Args&... args) {
  return llvm::createStringError(llvm::formatv(format, args...).str());
}

/// Both print as users write: "[2, 3]", and "u8" or "bool".
std::string describe(llvm::ArrayRef<std::int64_t> values);
std::string describe(mlir::Type element);

bool contains(Elements family, mlir::Type element);
llvm::Error check_element(mlir::Type element, Elements accepted);
llvm::Error check_same_element(mlir::Type a, mlir::Type b);

llvm::Error check_size(llvm::ArrayRef<std::int64_t> shape);
/// Counts a negative `axis` from the end of `rank` axes. `shape` is for the message.
llvm::Expected<std::int64_t> resolve_axis(std::int64_t axis, std::int64_t rank,
                                          llvm::ArrayRef<std::int64_t> shape);

/// A bound on the absolute value of `e`, and of every part of it, over the positions of `shape`,
/// which must have an axis for each variable. It saturates.
std::uint64_t magnitude(const IndexExpr& e, llvm::ArrayRef<std::int64_t> shape);
/// Checks that `map` takes the positions of `shape` to `count` coordinates, within the limits
/// above.
llvm::Error check_map(llvm::ArrayRef<IndexExpr> map, llvm::ArrayRef<std::int64_t> shape,
                      std::size_t count);

llvm::Expected<Extents> broadcast_shape(llvm::ArrayRef<std::int64_t> a,
                                        llvm::ArrayRef<std::int64_t> b);
/// The shape that all the `tensors` broadcast to.
llvm::Expected<Extents> broadcast_shape(mlir::ValueRange tensors);
/// Checks that `shape` broadcasts to `target` without changing it.
llvm::Error check_broadcast(llvm::ArrayRef<std::int64_t> shape,
                            llvm::ArrayRef<std::int64_t> target);

/// `axes` must ascend.
llvm::Expected<Extents> reduced_shape(llvm::ArrayRef<std::int64_t> shape,
                                      llvm::ArrayRef<std::int64_t> axes);
llvm::Expected<Extents> concatenated_shape(mlir::ValueRange parts, std::int64_t axis);
llvm::Expected<Extents> padded_shape(llvm::ArrayRef<std::int64_t> shape, PadMode mode,
                                     llvm::ArrayRef<std::int64_t> begin,
                                     llvm::ArrayRef<std::int64_t> end);

/// Checks that `p` is the power of a norm.
llvm::Error check_power(double p);

}  // namespace braze::ir
