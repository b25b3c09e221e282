// The rows of a tile are all the positions that share the loads of the second operand, whichever
// axes those run along: a batch's tokens, or the pixels of an image. If there are none, as with a
// single vector, each row is a panel of its own, and several streams of weights are read at once.
//
// The loops nest in one of three ways:
//
//   With few terms:       rows, panels, terms.    Finding the rows is then the largest overhead.
//   With many terms:      blocks, panels, rows.   A block of each operand stays in the cache.
//   Otherwise:            panels, rows, blocks.

#include "codegen/cpu/contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "codegen/cpu/register_tile.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;

constexpr std::int64_t few_terms = 256;
/// The panels that each row visits in turn must stay in the second cache.
constexpr std::int64_t most_revisited_bytes = 128 << 10;

/// A place in the loops. `position` has the value of each axis that has been entered.
struct Place {
  void bind(const Loop& loop, Value index) {
    iteration.bind(loop.variable, position[loop.variable] = index);
  }

  Iteration iteration;
  Values position;
};

class ContractionEmitter {
 public:
  ContractionEmitter(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                     const ir::Accesses& accesses, llvm::ArrayRef<Loop> loops, Epilogue* epilogue)
      : builder_(context.builder),
        frame_(context.frame),
        stage_(stage),
        contraction_(contraction),
        accesses_(accesses),
        epilogue_(epilogue),
        terms_(ir::element_count(contraction.fold.getShape())) {
    // The order of the loops goes by memory, if the stage writes to a destination.
    const Loop* lanes =
        llvm::find_if(loops, [&](const Loop& loop) { return loop.variable + 1 == loops.size(); });
    std::int64_t sharers = 1;
    for (const Loop& loop : loops) {
      if (&loop == lanes) continue;
      const bool is_row = loop.extent > 1 && contraction.is_row(loop.variable);
      (is_row ? rows_ : outer_).push_back(loop);
      if (is_row) sharers *= (*stage.getTile())[loop.variable].example();
    }
    if (rows_.empty()) std::swap(rows_, outer_);
    const bool shares =
        llvm::all_of(rows_, [&](const Loop& loop) { return contraction.is_row(loop.variable); });
    tiles_.emplace(context, contraction, accesses, *lanes, shares);

    prepares_panels_ = sharers >= many_rows && lanes->extent > 1 && terms_.is_constant();
    // Unrolled terms would read the widened panel at fixed addresses, and such loads are hoisted.
    widens_ = prepares_panels_ && terms_ > most_unrolled_terms &&
              contraction.b.getType() != contraction.fold.getType(0);
    if (!outer_.empty() && !widens_ && visits_panels_inside(outer_.back(), lanes->extent)) {
      panels_ = outer_.pop_back_val();
      tiles_->set_innermost_variable(panels_->variable);
      prepares_panels_ = false;
    }
  }

  void emit(const Iteration& iteration) {
    const Place start{iteration, Values(stage_.getShape().size() - 1)};
    if (!prepares_panels_ || terms_ <= many_terms) return emit_outer(start, outer_);
    tiles_->for_each_block({builder_.integer(1, 1)},
                           [&](const TermBlock& block, const Values& is_first) {
                             block_ = &block;
                             is_first_block_ = is_first.front();
                             emit_outer(start, outer_);
                             return Values{builder_.integer(0, 1)};
                           });
  }

 private:
  bool visits_panels_inside(const Loop& loop, std::int64_t lanes) {
    const std::int64_t panels = (*stage_.getTile())[loop.variable].example();
    return loop.variable + 2 == stage_.getShape().size() && terms_.is_constant() &&
           terms_ <= few_terms &&
           terms_ * panels * lanes * ir::element_bytes(contraction_.b.getType()) <=
               most_revisited_bytes;
  }

  void for_each(const Loop& loop, const Place& place, llvm::function_ref<void(Value)> body) {
    builder_.loop(place.iteration.emit(builder_, loop.begin),
                  place.iteration.emit(builder_, loop.end), {}, [&](Value index, const Values&) {
                    body(index);
                    return Values();
                  });
  }

  void emit_outer(Place place, llvm::ArrayRef<Loop> loops) {
    if (loops.empty()) return emit_rows(place);
    for_each(loops.front(), place, [&](Value index) {
      place.bind(loops.front(), index);
      emit_outer(place, loops.drop_front());
    });
  }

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
  void emit_rows(const Place& place) {
    const Iteration& outside = place.iteration;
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
    if (widens_) tiles_->widen_panel(outside, block_);
    if (prepares_panels_ && contraction_.b.getSource().getDefiningOp<ir::ConstantOp>()) {
      tiles_->prefetch_next_panel(outside, block_,
                                  arith::DivUIOp::create(builder_, count, builder_.integer(step)));
    }
    const auto emit_step = [&](Value first, Values position) {
      const Value left = arith::SubIOp::create(builder_, count, first);
      llvm::SmallVector<Place, most_rows> rows(step, place);
      for (const auto [done, row] : llvm::enumerate(rows)) {
        for (const auto [loop, index] : llvm::zip_equal(rows_, position)) row.bind(loop, index);
        advance(position, arith::CmpIOp::create(builder_, arith::CmpIPredicate::sgt, left,
                                                builder_.integer(done + 1)));
      }
      if (panels_) {
        for_each(*panels_, place, [&](Value panel) {
          for (Place& row : rows) row.bind(*panels_, panel);
          emit_tile(rows);
        });
      } else {
        emit_tile(rows);
      }
      return position;
    };
    builder_.loop(builder_.integer(0), count, begins, emit_step, builder_.integer(step));
    builder_.tag("register_tiles");
  }

  void emit_tile(llvm::ArrayRef<Place> places) {
    auto rows =
        llvm::map_to_vector<most_rows>(places, [](const Place& at) { return at.iteration; });
    Values sums = tiles_->sums(rows, block_);
    if (epilogue_ != nullptr) {
      for (const auto [place, sum] : llvm::zip_equal(places, sums))
        epilogue_->emit(place.position, sum);
      return;
    }
    for (Iteration& row : rows) row = tiles_->with_lanes(row);
    Memory results = frame_.memory_of(stage_.getResult());
    const ir::IndexExpr& offset = accesses_.value_of(stage_.getBody()->getTerminator());
    if (block_ != nullptr) {
      // All the loads come before the stores, since a row may be there twice.
      const auto with_earlier_blocks = [&] {
        Values totals;
        for (const auto [row, sum] : llvm::zip_equal(rows, sums)) {
          totals.push_back(tiles_->add(emit_load(builder_, row, results, offset, nullptr), sum));
        }
        return totals;
      };
      sums = builder_.branch_with(is_first_block_, [&] { return sums; }, with_earlier_blocks);
    }
    for (const auto [row, sum] : llvm::zip_equal(rows, sums))
      emit_store(builder_, row, results, offset, nullptr, sum, nullptr);
  }

  VectorBuilder& builder_;
  KernelFrame& frame_;
  ir::StageOp stage_;
  ir::Contraction contraction_;
  const ir::Accesses& accesses_;
  Epilogue* epilogue_;
  ir::Size terms_;
  std::optional<RegisterTiles> tiles_;

  llvm::SmallVector<Loop, 4> outer_;
  llvm::SmallVector<Loop, 4> rows_;
  /// Set if the loop over panels is inside the one over rows.
  std::optional<Loop> panels_;
  /// Whether many rows share each panel in turn, and whether that is then widened for them.
  bool prepares_panels_ = false;
  bool widens_ = false;
  /// Set inside a loop over blocks that is outermost.
  const TermBlock* block_ = nullptr;
  Value is_first_block_;
};

}  // namespace

void emit_contraction(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                      const ir::Accesses& accesses, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops, Epilogue* epilogue) {
  ContractionEmitter(context, stage, contraction, accesses, loops, epilogue).emit(iteration);
}

}  // namespace braze::codegen::cpu
