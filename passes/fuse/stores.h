// How the elements of outputs reach their destinations.
//
// An output starts as one *piece*. A piece passes back through scatters, concatenations and
// reshapes to the tensors whose elements they only move. It ends either as the memory of a stage
// that other users need anyway, or as a store in a *sink*: a stage that does nothing else.
#pragma once

#include "passes/fuse/recomputation.h"

namespace braze::passes {

/// Says that each element of some tensor goes to `destination`, at `map` of its coordinates.
struct Piece {
  mlir::Value destination;
  ir::Coordinates map;
  /// The position of the output in its graph.
  int output = 0;
  /// Whether `map` may lead outside the destination, so that some elements are dropped.
  bool may_drop = false;
  /// Whether the output must not share a stage with another, because fusion is off.
  bool is_apart = false;
};

class Stores {
 public:
  /// Gives each output of `graph` a destination.
  Stores(ir::GraphOp graph, Elements& elements, const RecomputationModel& model);

  bool has_pieces(mlir::Value tensor) const { return !pieces_.lookup(tensor).empty(); }
  /// Whether a stage for `tensor` would save storing it a second time, beside computing it for the
  /// users that have demanded it.
  bool would_save_a_copy(mlir::Value tensor);
  /// Takes a piece of `tensor`, and returns memory for a stage to write the tensor into. Returns
  /// null if there is no such piece.
  mlir::Value take_memory_for(mlir::Value tensor);
  /// Passes to the operands of `tensor` those of its pieces that are better stored from there.
  void pass_on(mlir::Value tensor);
  /// Has sinks demand and store the pieces of `tensor` that are left.
  void store_in_sinks(mlir::Value tensor);

  /// Builds the sinks, at the end of the graph and in the order of their outputs.
  llvm::SmallVector<ir::StageOp> build_sinks();

 private:
  struct Sink {
    Scope* scope;
    mlir::Location location;
    ir::Sizes shape;
    /// The depth of the first tensor stored here that has any.
    int depth = 0;
    llvm::SmallVector<std::pair<Piece, Element*>, 1> stores;

    bool has_room_for(const Piece& piece) const;
  };

  bool pass_on(mlir::Value tensor, const Piece& piece);
  bool should_store_parts(ir::ConcatOp concat) const;
  bool is_used_again(mlir::Value tensor) const;
  llvm::SmallVector<Sink*>& sinks_over(ir::Sizes shape);
  Sink* sink_that_computes(mlir::Value tensor, const Piece& piece);
  Sink& sink_for(mlir::Value tensor, ir::Sizes shape, const Piece& piece);
  ir::StageOp build(Sink& sink);

  mlir::OpBuilder builder_;
  Elements& elements_;
  const RecomputationModel& model_;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Piece, 1>> pieces_;
  std::deque<Sink> sinks_;
  llvm::DenseMap<ir::SizesAttr, llvm::SmallVector<Sink*>> sinks_by_shape_;
};

}  // namespace braze::passes
