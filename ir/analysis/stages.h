// Questions about stages and their index variables, for fusion and for the code generators.
#pragma once

#include <llvm/ADT/Sequence.h>

#include "ir/analysis/memory.h"
#include "ir/dialect/ops.h"
#include "ir/dialect/tensors.h"
#include "ir/index/domain.h"

namespace braze::ir {

/// The range of each of the stage's variables.
Domain domain_of(StageOp stage);

inline auto variables_of(FoldOp fold) {
  return llvm::seq<unsigned>(fold.getFirst(), fold.getFirst() + fold.getShape().size());
}

/// A stage whose fold `contracts`.
struct Contraction {
  static std::optional<Contraction> of(StageOp stage);

  /// Whether `b` stays the same along an axis of the stage, so that rows can share its loads.
  bool is_row(unsigned axis);
  /// Whether each lane has elements of `a` to itself, as in a depthwise convolution.
  bool a_has_lanes() const;

  FoldOp fold;
  LoadOp a;
  LoadOp b;
  /// The terms in each element: 2 for a `dot_pairs`, and 4 for a `dot_quads`.
  int packed = 1;
  /// Whether that is a `dot_signed_quads` instead.
  bool all_signed = false;
};

/// A scalar that is the constant `fill` wherever some of `margins` is negative.
struct Padding {
  static std::optional<Padding> of(mlir::Value scalar);

  llvm::ArrayRef<IndexExpr> margins;
  mlir::TypedAttr fill;
};

/// The `put` that ends `stage`, or null.
PutOp put_of(StageOp stage);
/// Whether `stage` goes over its rows again, once it has filled them.
inline bool has_row_pass(StageOp stage) { return stage.getScans() || stage.getSorts(); }
/// The axes of `stage` that no tile may cut.
llvm::SmallVector<std::int64_t, 2> whole_axes(StageOp stage);
/// The axis of an update's runs, along which a tile may read beyond its end.
std::optional<unsigned> run_axis(StageOp stage);

/// About how many times `op` runs for one position of its stage.
double runs_per_position(mlir::Operation* op);
/// Roughly how many vector instructions `op` takes, not counting its regions.
double instruction_count(mlir::Operation* op);

/// Whether `user` reads the tensor of `producer`.
bool feeds(StageOp producer, StageOp user);
/// Whether some reader's innermost loop steps along `axis` of a scratch tensor, and along none
/// inside it. A fold that is spread over lanes does not count, since it can turn them whichever way
/// suits it.
bool is_read_along(StageOp producer, std::int64_t axis);

/// Whether `stage` only copies a tensor from memory into scratch, with another axis innermost.
bool is_transposing_copy(StageOp stage);
/// Whether `at` is the position of `stage` itself, in a `tensor` of the stage's shape.
bool is_own_position(StageOp stage, mlir::Value tensor, llvm::ArrayRef<IndexExpr> at);

/// Whether each position of `shape` is in exactly one tile of `grid`, where a tile is the box of
/// `sizes` at `origin`. A covering that is not a plain nest of cuts may give false.
bool tiles_partition(Sizes shape, llvm::ArrayRef<IndexExpr> origin, Sizes sizes, Sizes grid);

/// The divisors of the quotients and remainders in `e` that `variable` appears in.
Extents periods(const IndexExpr& e, unsigned variable);
/// The least distance that `offset` typically moves for a step of `variable`, or 0 if it never
/// moves. Borders are ignored, and formulas count as their examples.
double finest_stride(const IndexExpr& offset, unsigned variable);

bool has_contraction(KernelOp kernel);

}  // namespace braze::ir
