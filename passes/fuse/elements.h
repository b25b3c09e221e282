// Stages under construction, as graphs of single elements.
//
// Fusion works from the outputs back. A user asks for an *element* of a tensor: its value at some
// coordinates, inside some scope. The tensor's producer then either expands that element into
// elements of its own operands, or becomes a stage, and the element a load from it. Each distinct
// element exists once, however many paths lead to it.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/FunctionExtras.h>

#include <deque>

#include "ir/dialect/ops.h"
#include "ir/dialect/tensors.h"
#include "ir/index/domain.h"

namespace braze::passes {

inline constexpr double shortest_vector = 8;

inline double estimated_count(mlir::Value tensor) { return ir::element_count(tensor).estimate(); }

/// What the scopes of one stage share.
struct Nest {
  ir::Domain domain;
  /// The positions of the stage itself, without its folds.
  double positions = 1;
  /// The instructions given to it so far.
  double size = 0;
  /// The ways of its folds that have more than one, which must all agree.
  std::optional<std::uint64_t> ways;
  /// Whether its long folds go down columns, or else along rows. Only one kind can fill the lanes.
  std::optional<bool> goes_down_columns;
  /// A variable that stands for an index which is data.
  struct Gathered {
    unsigned variable;
    bool varies_in_lanes;
  };
  llvm::SmallVector<Gathered, 2> gathered;
  /// Whether it ends in a `put`, and so may have no folds.
  bool updates = false;
  /// Whether it has anything so far that tells one row from the next.
  bool has_rows = false;
  /// The fewest positions after which a broadcast makes its loop start again, or 0 for none so far.
  std::int64_t shortest_row = 0;
};

/// The body of a stage or a fold, or an arm of a switch.
struct Scope {
  Nest* nest = nullptr;
  /// How many times it runs in all.
  double runs = 1;
  /// The variable of its innermost loop, by logical order.
  std::optional<unsigned> innermost;
  /// Whether the scope is inside a fold or a switch.
  bool is_nested = false;
  /// An arm that has less than a vector of each row runs in the other arms' lanes too. This is how
  /// many lanes run for each that counts.
  double lanes_for_each = 1;
  /// Whether such an arm is one of a few single columns. Each then gets registers of its own,
  /// unless it has folds.
  bool is_plane = false;
  /// The copies of its code, if the short folds around it are unrolled.
  double copies = 1;
  /// How many positions of a fold or an arm lie side by side, if that is known. Otherwise 0.
  std::int64_t row = 0;
  std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();

  /// Ends the block with a yield of `scalars`, and gives it to `region`.
  void close(mlir::ValueRange scalars, mlir::Region& region);
};

/// A back end may unroll a fold of few `terms`.
inline double copies_in_a_fold(double terms) { return terms <= 8 ? terms : 1; }

struct Element {
  /// Creates the scalar from those of `operands`.
  using Build = llvm::unique_function<mlir::Value(mlir::OpBuilder&, mlir::ValueRange)>;

  bool depends_on(unsigned variable) const {
    return llvm::any_of(at, [&](const ir::IndexExpr& e) { return e.depends_on(variable); });
  }

  Scope* scope = nullptr;
  /// The element's coordinates, which are inside the tensor for every value of the nest's
  /// variables.
  ir::Coordinates at;
  llvm::SmallVector<Element*, 3> operands;
  Build build;
  std::optional<mlir::Value> scalar;
  /// The most instructions of its scope that follow it, each waiting for the one before.
  double chain = 0;
};

class Elements {
 public:
  /// The scope of a new stage over `shape`.
  Scope* open_stage(ir::Sizes shape);

  Element* demand(mlir::Value tensor, Scope* scope, llvm::ArrayRef<ir::IndexExpr> at);
  /// The elements of `tensor` demanded so far. The list is valid until the next demand.
  llvm::ArrayRef<Element*> demands_of(mlir::Value tensor);
  /// Returns those elements, and forgets them.
  llvm::SmallVector<Element*, 2> take_demands(mlir::Value tensor);

  /// Defines `element` as what the primitive `op` computes, demanding elements of its operands.
  void expand(mlir::Operation* op, Element* element);
  /// The last element of a new stage, which makes the changes of `op` to `target`.
  Element* put(ir::UpdateOp op, mlir::Value target);
  /// Defines `element` as a load.
  static void load(mlir::Value tensor, Element* element);

  /// Creates the operations that `element` needs, each at the end of its scope's block.
  static mlir::Value build(Element* element, mlir::MLIRContext* context);

 private:
  Element* demand_broadcast(mlir::Value tensor, const Element* user);
  /// An element that declares a new variable, and the coordinates of `user` with that one after
  /// them.
  std::pair<Element*, ir::Coordinates> bind(const Element* user, mlir::Value indices,
                                            const ir::Size& extent, mlir::StringAttr fault = {},
                                            ir::SizesAttr details = {});
  void expand_elementwise(mlir::Operation* op, Element* element);
  void expand_reindex(ir::ReindexOp op, Element* element);
  void expand_gather(ir::GatherOp op, Element* element);
  void expand_concat(ir::ConcatOp op, Element* element);

  // These are in reduced_elements.cpp.
  void unroll_reduce(ir::ReduceOp op, Element* element);
  void fold_reduce(ir::ReduceOp op, Element* element);
  void expand_contract(ir::ContractOp op, Element* element);
  /// The scope of a fold over `shape`, whose variables are the nest's last.
  Scope* open_fold(const Scope* outside, ir::Sizes shape);

  // Deques, because these point at each other.
  std::deque<Nest> nests_;
  std::deque<Scope> scopes_;
  std::deque<Element> elements_;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Element*, 2>> demands_;
};

}  // namespace braze::passes
