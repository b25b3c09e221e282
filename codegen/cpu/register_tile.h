// The innermost loops of a contraction: the terms of a few rows, by the lanes of one panel.
//
// Every result adds its terms in one order, which follows from the summed extents alone. They come
// in blocks, and each block has a total of its own. So a result's bits depend neither on the tile,
// nor on the number of rows, nor on where the loop over blocks runs.
#pragma once

#include "codegen/cpu/emit_stage.h"
#include "codegen/cpu/row_steps.h"

namespace braze::codegen::cpu {

/// The most terms in a block, which bounds the rounding error.
inline constexpr std::int64_t terms_in_a_block = 512;

/// One block of terms. It has one position of each summed axis before the blocked one, a range of
/// that, and all of the later ones.
struct TermBlock {
  Values outer;
  mlir::Value first;
  mlir::Value last;
};

class RegisterTiles {
 public:
  /// `lanes` is the loop over the stage's last axis. With `shares`, all rows of a tile read the
  /// same elements of `b`.
  RegisterTiles(const StageContext& context, ir::Contraction contraction,
                const ir::Accesses& accesses, Loop lanes, bool shares);

  /// Has the part of each address that depends on `variable` be added last.
  void set_innermost_variable(unsigned variable) { innermost_ = variable; }
  /// `row`, with its lanes side by side.
  Iteration with_lanes(Iteration row) const;

  /// A loop over the blocks, which threads `carried` through `body`.
  Values for_each_block(const Values& carried,
                        llvm::function_ref<Values(const TermBlock&, const Values&)> body);

  // In the next three, a null `block` stands for all the terms.

  /// Converts the panel at `place` to the type of the sums, in scratch, where `sums` then reads it.
  void widen_panel(const Iteration& place, const TermBlock* block);
  /// Has `sums` prefetch the panel after the one at `place`. The work is shared among the register
  /// tiles that read this panel, of which there are `tiles` at run time and `usual` in most calls.
  void prefetch_next_panel(const Iteration& place, const TermBlock* block, mlir::Value tiles,
                           std::int64_t usual);

  /// Has `sums` prefetch the rows after those that it reads, which are `stride` elements apart.
  void prefetch_next_rows(std::int64_t stride) { row_stride_ = stride; }

  /// Returns a vector of sums for each of `places`, in which all kept axes but the lanes are bound.
  /// Unless `stride` is 0, each place reads `a` that many elements after the one before it.
  Values sums(llvm::ArrayRef<Iteration> places, const TermBlock* block, std::int64_t stride);
  /// Joins two such vectors.
  mlir::Value add(mlir::Value a, mlir::Value b);

 private:
  /// An operand as one row reads it: from where the row starts, by the summed variables and lanes.
  struct Read {
    Memory start;
    ir::IndexExpr offset;
    mlir::Type type;
  };
  struct Row {
    Iteration iteration;
    Read a;
    Read b;
  };
  using Rows = llvm::MutableArrayRef<Row>;
  /// Emits the term at `term_`.
  using AddTerm = llvm::function_ref<Values(Values sums)>;

  Read read_of(ir::LoadOp load, const Iteration& iteration);
  ir::IndexExpr at_term(ir::IndexExpr offset);
  mlir::Value load(const Row& row, const Read& read);
  void bind(Rows rows, std::size_t axis, mlir::Value index);
  Values over_block(Rows rows, const TermBlock* block, const Values& sums, AddTerm add_one);
  Values over_axes(Rows rows, std::size_t axis, Values sums, AddTerm add_one);
  Values over_range(Rows rows, std::size_t axis, mlir::Value first, mlir::Value last,
                    const Values& sums, AddTerm add_one);
  void prefetch_rows(Rows rows, mlir::Value term, std::int64_t terms);
  Values add_term(Rows rows, Values sums);
  Values filled(std::size_t rows, double number);
  /// The place of the first term of `block` among all the terms.
  mlir::Value first_term(const TermBlock* block);

  VectorBuilder& builder_;
  KernelFrame& frame_;
  Scratch& scratch_;
  ir::Contraction contraction_;
  const ir::Accesses& accesses_;
  Loop lanes_;
  bool shares_;
  mlir::Type element_;
  ir::Sizes summed_;
  /// Blocks run along this summed axis.
  std::size_t blocked_ = 0;
  std::optional<unsigned> innermost_;
  /// What each summed variable stands for. Numbers here become parts of instructions.
  ir::Coordinates term_;

  /// Where `b` is read, once its panel has been widened.
  std::optional<Read> widened_;
  std::int64_t row_stride_ = 0;
  /// The variable that holds the next address to prefetch, and how far each step moves that.
  mlir::Value cursor_;
  mlir::Value cursor_step_;
  /// The terms in each step of the loop that prefetches, and the lines that a step prefetches.
  std::int64_t terms_in_a_step_ = 1;
  std::int64_t lines_in_a_step_ = 1;
};

}  // namespace braze::codegen::cpu
