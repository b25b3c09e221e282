// The rows of a tile are all the positions that share the loads of the second operand, whichever
// axes those run along: a batch's tokens, or the pixels of an image. If there are none, as with a
// single vector, each row is a panel of its own, and several streams of weights are read at once.
//
// Every result adds its terms in one order, which follows from the summed extents alone. So its
// bits do not depend on the tile, or on the number of rows.

#include "codegen/cpu/contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/math/lanes.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace arith = mlir::arith;

/// Each block of up to this many terms has a total of its own, which bounds the rounding error.
constexpr std::int64_t terms_in_a_block = 512;
/// Loops of up to this many terms in all are unrolled, as the taps of a small window are.
constexpr std::int64_t most_unrolled_terms = 9;

class ContractionEmitter {
 public:
  ContractionEmitter(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                     const ir::Accesses& accesses, llvm::ArrayRef<Loop> loops)
      : builder_(context.builder),
        frame_(context.frame),
        stage_(stage),
        contraction_(contraction),
        accesses_(accesses),
        summed_(contraction.fold.getShape()) {
    for (const Loop& loop : loops) {
      if (loop.variable + 1 == stage.getShape().size()) {
        lanes_ = loop;
      } else {
        (loop.extent > 1 && contraction.is_row(loop.variable) ? rows_ : outer_).push_back(loop);
      }
    }
    if (rows_.empty()) std::swap(rows_, outer_);
    while (blocked_ + 1 < summed_.size() &&
           ir::element_count(summed_.drop_front(blocked_ + 1)) > terms_in_a_block)
      ++blocked_;
  }

  void emit(Iteration iteration, std::size_t depth = 0) {
    if (depth == outer_.size()) return emit_rows(iteration);
    const Loop& loop = outer_[depth];
    builder_.loop(iteration.emit(builder_, loop.begin), iteration.emit(builder_, loop.end), {},
                  [&](Value index, const Values&) {
                    iteration.bind(loop.variable, index);
                    emit(iteration, depth + 1);
                    return Values();
                  });
  }

 private:
  /// An operand as one row reads it: from where the row starts, by the summed variables and lanes.
  struct Read {
    Memory start;
    IndexExpr offset;
  };
  struct Row {
    Iteration iteration;
    Read a;
    Read b;
  };

  /// The fewest rows that cover a tile in the fewest steps.
  std::int64_t rows_at_once() const {
    std::int64_t count = 1;
    for (const Loop& loop : rows_) {
      if (loop.varies) return most_rows;
      count *= loop.extent;
    }
    return llvm::divideCeilSigned(count, llvm::divideCeilSigned(count, most_rows));
  }

  /// Steps through the rows as an odometer does. Past the last row it stays there, so the last step
  /// computes that row several times.
  void emit_rows(const Iteration& outside) {
    Values begins;
    Values ends;
    Value count = builder_.integer(1);
    for (const Loop& loop : rows_) {
      begins.push_back(outside.emit(builder_, loop.begin));
      ends.push_back(outside.emit(builder_, loop.end));
      count = builder_.createOrFold<arith::MulIOp>(
          count, outside.emit(builder_, max(loop.end - loop.begin, 0)));
    }
    const auto advance = [&](Values& position, Value carries) {
      for (const std::size_t i : llvm::reverse(llvm::seq(position.size()))) {
        const Value next =
            arith::AddIOp::create(builder_, position[i],
                                  arith::ExtUIOp::create(builder_, builder_.getI64Type(), carries));
        carries = arith::CmpIOp::create(builder_, arith::CmpIPredicate::eq, next, ends[i]);
        position[i] = i == 0 ? next : builder_.select(carries, begins[i], next);
      }
    };
    const std::int64_t step = rows_at_once();
    const auto emit_step = [&](Value first, Values position) {
      const Value left = arith::SubIOp::create(builder_, count, first);
      llvm::SmallVector<Row, most_rows> rows;
      for (const std::int64_t done : llvm::seq_inclusive<std::int64_t>(1, step)) {
        rows.push_back(row_at(outside, position));
        advance(position, arith::CmpIOp::create(builder_, arith::CmpIPredicate::sgt, left,
                                                builder_.integer(done)));
      }
      emit_tile(rows);
      return position;
    };
    builder_.loop(builder_.integer(0), count, begins, emit_step, builder_.integer(step));
    builder_.tag("register_tiles");
  }

  Row row_at(Iteration iteration, const Values& position) {
    for (const auto [loop, value] : llvm::zip_equal(rows_, position))
      iteration.bind(loop.variable, value);
    const Read a = read_of(contraction_.a, iteration);
    const Read b = read_of(contraction_.b, iteration);
    const std::int64_t register_lanes =
        builder_.target().register_bytes / ir::element_bytes(element());
    if (lanes_.extent > 1) {
      iteration.vectorize(lanes_.variable, 0, lanes_.extent, {}, register_lanes);
    } else {
      iteration.replace(lanes_.variable, 0);
    }
    return {std::move(iteration), a, b};
  }

  Read read_of(ir::LoadOp load, const Iteration& iteration) {
    const IndexExpr offset = iteration.in_loops(accesses_.value_of(load));
    const IndexExpr start = iteration.uniform_part(offset);
    Memory memory = frame_.memory_of(load.getSource());
    memory.address = mlir::LLVM::GEPOp::create(builder_, memory.address.getType(), memory.element,
                                               memory.address, iteration.emit(builder_, start));
    return {memory, offset - start};
  }

  void emit_tile(llvm::MutableArrayRef<Row> rows) {
    // Adding one block to minus zero changes none of its bits.
    const ir::Size terms = ir::element_count(summed_);
    const Values totals = terms.is_constant() && terms <= terms_in_a_block
                              ? add_terms(rows, 0, filled(rows.size(), 0.0))
                              : add_blocks(rows, 0, filled(rows.size(), -0.0));
    const IndexExpr& offset = accesses_.value_of(stage_.getBody()->getTerminator());
    for (const auto [row, total] : llvm::zip_equal(rows, totals))
      emit_store(builder_, row.iteration, frame_.memory_of(stage_.getResult()), offset, nullptr,
                 total, nullptr);
  }

  /// These two run the summed axes from `axis` on. Blocks run along `blocked_`.
  Values add_blocks(llvm::MutableArrayRef<Row> rows, std::size_t axis, const Values& totals) {
    const Value zero = builder_.integer(0);
    const Value end = builder_.size(summed_[axis]);
    if (axis < blocked_) {
      return builder_.loop(zero, end, totals, [&](Value index, const Values& so_far) {
        bind(rows, axis, index);
        return add_blocks(rows, axis + 1, so_far);
      });
    }
    const Value length = builder_.size(
        floor_div(ir::Size(terms_in_a_block), ir::element_count(summed_.drop_front(axis + 1))));
    const auto add_block = [&](Value first, const Values& so_far) {
      const Value last =
          arith::MinSIOp::create(builder_, arith::AddIOp::create(builder_, first, length), end);
      Values block = builder_.loop(first, last, filled(rows.size(), 0.0),
                                   [&](Value index, const Values& sums) {
                                     bind(rows, axis, index);
                                     return add_terms(rows, axis + 1, sums);
                                   });
      for (auto [sum, total] : llvm::zip_equal(block, so_far))
        sum = arith::AddFOp::create(builder_, total, sum);
      return block;
    };
    return builder_.loop(zero, end, totals, add_block, length);
  }

  Values add_terms(llvm::MutableArrayRef<Row> rows, std::size_t axis, Values sums) {
    if (axis == summed_.size()) return add_term(rows, sums);
    const auto step = [&](Value index, const Values& so_far) {
      bind(rows, axis, index);
      return add_terms(rows, axis + 1, so_far);
    };
    const ir::Size terms = ir::element_count(summed_.drop_front(axis));
    if (!summed_[axis].is(1) && (!terms.is_constant() || terms > most_unrolled_terms))
      return builder_.loop(builder_.integer(0), builder_.size(summed_[axis]), sums, step);
    for (const std::int64_t index : llvm::seq(summed_[axis].fixed()))
      sums = step(builder_.integer(index), sums);
    return sums;
  }

  Values add_term(llvm::ArrayRef<Row> rows, Values sums) {
    const auto lanes = [&](Value value) {
      return math::Lanes({&builder_, builder_.target().arithmetic},
                         builder_.spread(value, lanes_.extent), element());
    };
    const auto load = [&](const Row& row, const Read& read) {
      return emit_load(builder_, row.iteration, read.start, read.offset, nullptr);
    };
    const bool shares =
        llvm::all_of(rows_, [&](const Loop& loop) { return contraction_.is_row(loop.variable); });
    const Value shared = shares ? load(rows.front(), rows.front().b) : nullptr;
    for (auto [row, sum] : llvm::zip_equal(rows, sums)) {
      const Value a = load(row, row.a);
      sum = fma(lanes(a), lanes(shared ? shared : load(row, row.b)), lanes(sum)).value();
    }
    return sums;
  }

  void bind(llvm::MutableArrayRef<Row> rows, std::size_t axis, Value index) {
    for (Row& row : rows) row.iteration.bind(contraction_.fold.getFirst() + axis, index);
  }
  mlir::Type element() { return contraction_.fold.getType(0); }
  Values filled(std::size_t rows, double number) {
    const Value scalar = builder_.constant(mlir::FloatAttr::get(element(), number));
    return Values(rows, builder_.spread(scalar, lanes_.extent));
  }

  VectorBuilder& builder_;
  KernelFrame& frame_;
  ir::StageOp stage_;
  ir::Contraction contraction_;
  const ir::Accesses& accesses_;
  ir::Sizes summed_;
  std::size_t blocked_ = 0;
  llvm::SmallVector<Loop, 4> outer_;
  llvm::SmallVector<Loop, 4> rows_;
  Loop lanes_;
};

}  // namespace

void emit_contraction(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                      const ir::Accesses& accesses, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops) {
  ContractionEmitter(context, stage, contraction, accesses, loops).emit(iteration);
}

}  // namespace braze::codegen::cpu
