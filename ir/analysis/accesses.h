// The one analysis of what a stage reads and writes. Choosing layouts, pricing tiles and planning
// loops all start from it.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>

#include "ir/analysis/memory.h"
#include "ir/index/domain.h"

namespace braze::ir {

/// The index expressions of each operation in a stage, with the layouts of its tensors applied.
class Accesses {
 public:
  /// An operation that has index expressions. The stage's `yield` is the store of its tensor.
  struct Site {
    /// What is loaded or stored, and at which coordinates. Null for any other operation.
    mlir::Value tensor;
    Coordinates at;
    /// The offset of an access, in elements, or the value of an `iota`.
    std::optional<IndexExpr> value;
    /// The expressions whose signs the operation tests.
    Coordinates tests;
    /// The size of the element that is accessed, or 0 if the operation is no access.
    std::int64_t bytes = 0;
  };

  /// All of a stage's accesses to one tensor.
  struct TensorUse {
    /// For a `fetch`, whose memory is no tensor, this is the element that it reads.
    mlir::Value tensor;
    /// The first access, and its offset. They stand for all.
    mlir::Operation* first = nullptr;
    IndexExpr offset;
    /// How far `offset` moves with each variable: (elements, variable), ascending and without
    /// zeros.
    llvm::SmallVector<std::pair<double, unsigned>, 6> strides;
    /// For each axis of the tensor, the distinct coordinates used.
    llvm::SmallVector<Coordinates, 6> coordinates;
    /// The accesses made for each position of the stage.
    double count = 0;
    /// The bytes that the whole stage touches, each counted once.
    double bytes = 0;
    bool is_written = false;
  };

  /// A code generator passes an `offset_of` that knows where a tile's scratch starts.
  using OffsetOf = llvm::function_ref<IndexExpr(mlir::Value, llvm::ArrayRef<IndexExpr>)>;
  explicit Accesses(StageOp stage, OffsetOf offset_of = memory_offset);

  /// Null for an operation without indices.
  const Site* find(mlir::Operation* op) const;
  const IndexExpr& value_of(mlir::Operation* op) const { return *find(op)->value; }
  /// The sites of `block` and of the regions inside it, in order.
  llvm::SmallVector<const Site*> sites_in(mlir::Block& block) const;
  /// The operations of the stage whose results or effects change with an index that `moves`.
  llvm::DenseSet<mlir::Operation*> moving_with(
      llvm::function_ref<bool(const IndexExpr&)> moves) const;
  /// Groups the accesses by tensor, in order of first use. `domain` is the stage's.
  llvm::SmallVector<TensorUse, 4> by_tensor(const Domain& domain) const;

  /// Makes `load` read at `offset`, where memory already holds the value that `where` would choose.
  /// The `where` then needs no code.
  void absorb(WhereOp where, LoadOp load, const IndexExpr& offset) {
    sites_[load].value = offset;
    absorbed_.push_back(where);
  }
  bool is_absorbed(WhereOp where) const { return llvm::is_contained(absorbed_, where); }
  /// Replaces the offset of each access inside `block`.
  void rewrite_offsets(mlir::Block& block, llvm::function_ref<IndexExpr(const IndexExpr&)> rewrite);

 private:
  StageOp stage_;
  llvm::MapVector<mlir::Operation*, Site> sites_;
  llvm::SmallVector<WhereOp, 0> absorbed_;
};

}  // namespace braze::ir
