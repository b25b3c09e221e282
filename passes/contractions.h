// What the passes that rewrite contractions need to know of them.
#pragma once

#include <llvm/ADT/DenseSet.h>

#include "ir/dialect/tensor_builder.h"

namespace braze::passes {

using Factor = ir::TensorBuilder::Factor;

/// A contraction as a value. Its variables are those of `shape`, and then those of `summed`.
struct Product {
  static Product of(ir::ContractOp op);

  ir::Extents extents() const;
  unsigned last_term() const { return shape.size() + summed.size() - 1; }
  /// Whether a coordinate of `factor` moves both with the kept `axis` and with a term.
  bool slides(const Factor& factor, unsigned axis) const;
  bool has_windows(const Factor& factor) const;
  /// How many results use each element of `factor`, apart from the overlap of windows.
  ir::Size reuse(const Factor& factor) const;
  /// Whether both operands have the last summed axis as an axis of their own. Only then can its
  /// terms be cut into blocks, or packed several to an element.
  bool can_cut_terms() const;
  /// Which axis of `factor` that is.
  unsigned term_axis(const Factor& factor) const;

  Factor a;
  Factor b;
  ir::Extents shape;
  ir::Extents summed;
};

bool uses(const Factor& factor, unsigned variable);
/// Whether `variable` by itself picks along one axis of the tensor, or does not matter to it.
bool is_plain(const Factor& factor, unsigned variable);

/// The same elements, read from the source of the view that `factor` reads. There is none if that
/// would take a clamp, a fill or a division.
std::optional<Factor> through_view(const Factor& factor, const ir::Domain& domain);
/// The same through as many views as allow it, which may be none.
Factor through_views(Factor factor, const ir::Domain& domain);

/// The same, though coordinates may be divided. In memory, the parts may come together again.
Factor through_reshapes(Factor factor, const ir::Domain& domain);

/// The tensors that depend on no argument. Operations are added in the order of the graph.
class Constants {
 public:
  void add(mlir::Operation& op);
  bool contains(mlir::Value tensor) const { return tensors_.contains(tensor); }
  /// Has `to` take the place of `from`, whose operation is erased.
  void replace(mlir::Value from, mlir::Value to);

 private:
  llvm::DenseSet<mlir::Value> tensors_;
};

}  // namespace braze::passes
