// The symbols in a graph: replacing them, and telling when two graphs compute the same.
#pragma once

#include <string>

#include "ir/dialect/ops.h"

namespace braze::ir {

/// Stands for the next of a fault's details, in its message.
inline constexpr char detail_mark = 1;

/// Whether the results or the indices of the primitive `op` depend on a symbol.
bool has_symbols(mlir::Operation* op);

/// Calls `visit` with each size in the results' types and the attributes of `op`. It may leave out
/// those that are numbers.
void for_each_size(mlir::Operation* op, llvm::function_ref<void(const Size&)> visit);

/// Replaces each symbol `i` in `graph` by `values[i]`, and each minimum or maximum of sizes by the
/// operand that it picks in the call at hand.
void substitute_symbols(GraphOp graph, Sizes values);

/// Bytes that are equal for two graphs only if they compute the same for any values of their
/// symbols. It leaves out the examples, and so is the same whichever call a graph was built for.
std::string symbolic_form(GraphOp graph);

/// The bits of an integer or a float, as a `braze.number` holds them.
std::int64_t bits_of(mlir::TypedAttr number);

}  // namespace braze::ir
