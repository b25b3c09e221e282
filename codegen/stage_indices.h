#pragma once

#include <llvm/ADT/DenseMap.h>

#include "ir/dialect/ops.h"

namespace braze::codegen {

/// The index expressions of a stage's operations, with the layouts of its tensors applied. They are
/// all that decides the shape of its loops.
class StageIndices {
 public:
  struct Site {
    /// The offset of an access, or the value of an `iota`.
    std::optional<ir::IndexExpr> value;
    /// Expressions whose signs matter.
    ir::Coordinates tests;
    /// Of the element that is accessed; 0 for other operations.
    std::int64_t bytes = 0;
  };

  using OffsetOf = llvm::function_ref<ir::IndexExpr(mlir::Value, llvm::ArrayRef<ir::IndexExpr>)>;
  /// The stage's `yield` counts as the store of its tensor.
  StageIndices(ir::StageOp stage, OffsetOf offset_of);

  /// Has `load` read at `offset`, where memory already holds whatever `where` would choose.
  void absorb(ir::WhereOp where, ir::LoadOp load, const ir::IndexExpr& offset) {
    sites_[load].value = offset;
    absorbed_.push_back(where);
  }
  bool is_absorbed(ir::WhereOp where) const { return llvm::is_contained(absorbed_, where); }

  /// Null for an operation without indices.
  const Site* find(mlir::Operation* op) const;
  const ir::IndexExpr& value_of(mlir::Operation* op) const { return *find(op)->value; }
  /// Those of nested regions too.
  llvm::SmallVector<const Site*> sites_in(mlir::Block& block) const;
  void rewrite_offsets(mlir::Block& block,
                       llvm::function_ref<ir::IndexExpr(const ir::IndexExpr&)> rewrite);

 private:
  llvm::DenseMap<mlir::Operation*, Site> sites_;
  llvm::SmallVector<ir::WhereOp, 0> absorbed_;
};

}  // namespace braze::codegen
