// The rows of a tile are all the positions that share the loads of the second operand, whichever
// axes those run along: a batch's tokens, or the pixels of an image. If there are none, as with a
// single vector, each row is a panel of its own, and several streams of weights are read at once.
// `row_steps` says how many rows each step takes, and whether they must be neighbours.
//
// The loops nest in one of three ways:
//
//   With few terms:       rows, panels, terms.    Finding the rows is then the largest overhead.
//   With many terms:      blocks, panels, rows.   A block of each operand stays in the cache.
//   Otherwise:            panels, rows, blocks.

#include "codegen/cpu/contraction.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include "codegen/cpu/register_tile.h"
#include "codegen/cpu/row_steps.h"

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;

/// With at most this many terms, the loop over panels goes inside the one over rows.
constexpr std::int64_t few_terms = 256;
/// The panels that each row visits in turn must stay in the second cache.
constexpr std::int64_t most_revisited_bytes = 128 << 10;
/// Shorter rows are prefetched for a whole step at once.
constexpr std::int64_t long_row = 64;
/// Rows that are a multiple of this far apart fall in two of the first cache's sets.
constexpr std::int64_t crowded_bytes = 2048;

/// A run whose length is a formula is planned as one of these. A short one wastes much of its last
/// step, which only panels of one register make up for.
constexpr std::int64_t short_run = 8;
constexpr std::int64_t long_run = 84;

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
        prefetcher_(context.prefetcher),
        stage_(stage),
        contraction_(contraction),
        accesses_(accesses),
        epilogue_(epilogue),
        terms_(ir::element_count(contraction.fold.getShape())),
        is_in_scratch_(ir::is_scratch(contraction.a.getSource())) {
    // The lanes are the stage's last axis. That need not be the last loop, since a stage that
    // writes to a destination has its loops in the order of that memory.
    const Loop* lanes =
        llvm::find_if(loops, [&](const Loop& loop) { return loop.variable + 1 == loops.size(); });
    for (const Loop& loop : loops) {
      if (&loop == lanes) continue;
      const bool is_row = loop.extent > 1 && contraction.is_row(loop.variable);
      (is_row ? rows_ : outer_).push_back(loop);
      if (is_row) sharers_ *= (*stage.getTile())[loop.variable].example();
    }
    if (rows_.empty()) std::swap(rows_, outer_);
    const bool shares =
        llvm::all_of(rows_, [&](const Loop& loop) { return contraction.is_row(loop.variable); });
    tiles_.emplace(context, contraction, accesses, *lanes, shares);
    steps_ = plan_row_steps(builder_.target(), contraction, tile_rows(shares),
                            static_cast<double>(nominal(terms_)));

    if (shares && prefetches_its_rows(contraction) && next_rows_come_next())
      tiles_->prefetch_next_rows(row_stride());

    const bool has_panels = lanes->extent > 1 && terms_.is_constant();
    prepares_panels_ = has_panels && sharers_ >= many_rows;
    prefetches_ = has_panels && sharers_ > steps_.rows &&
                  contraction.b.getSource().getDefiningOp<ir::ConstantOp>();
    // Terms that are few enough to unroll are widened faster as they are read.
    widens_ = prepares_panels_ && !unrolled_axis(terms_) &&
              contraction.b.getType() != contraction.fold.getType(0);
    if (!outer_.empty() && !widens_ && visits_panels_inside(outer_.back(), lanes->extent)) {
      panels_ = outer_.pop_back_val();
      tiles_->set_innermost_variable(panels_->variable);
      prepares_panels_ = prefetches_ = false;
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
  /// The elements between neighbours in a run, or 0 if they cannot be read from one address.
  std::int64_t row_stride() {
    if (rows_.empty()) return 0;
    const ir::IndexExpr row = ir::IndexExpr::variable(rows_.back().variable);
    const ir::IndexExpr& offset = accesses_.value_of(contraction_.a);
    const std::int64_t stride = offset.coefficient(row).as_constant().value_or(0);
    return stride < 0 || (offset - (row * stride)).depends_on(row.id()) ? 0 : stride;
  }

  /// A dynamic length counts only as short or as long, so that most lengths share their code.
  TileRows tile_rows(bool shares) {
    if (rows_.empty()) return {};
    const Loop& last = rows_.back();
    const bool is_short = last.varies && (*stage_.getTile())[last.variable].example() < long_run;
    const std::int64_t run = !last.varies ? last.extent : is_short ? short_run : long_run;
    TileRows rows{.count = run};
    for (const Loop& loop : llvm::drop_end(rows_)) rows.count *= loop.varies ? 1 : loop.extent;
    if (llvm::any_of(rows_, std::mem_fn(&Loop::varies))) rows.count *= most_scattered_rows;
    if (!shares) return rows;
    rows.axis = last.variable;
    if (row_stride() > 0 && (is_in_scratch_ || can_run_backwards()) &&
        (!is_short || registers_in_panel(builder_.target(), contraction_) == 1))
      rows.run = run;
    return rows;
  }

  /// Only scratch can be read past its end. Elsewhere a step goes back from its last row, so each
  /// tile must end at least a whole run into the tensor.
  bool can_run_backwards() {
    const Loop& loop = rows_.back();
    const std::int64_t bytes = row_stride() * ir::element_bytes(contraction_.a.getType());
    return !loop.varies && bytes % crowded_bytes != 0 &&
           stage_.getShape()[loop.variable].as_constant() >= loop.extent &&
           ir::Domain(stage_->getParentOfType<ir::KernelOp>().getGrid())
               .range((*stage_.getOrigin())[loop.variable])
               .at_least(0);
  }

  /// Whether the rows that follow a step's in memory are mostly those of the next step.
  bool next_rows_come_next() {
    return rows_.size() == 1 ||
           (!rows_.empty() && (rows_.back().extent > 2 * steps_.rows ||
                               stage_.getShape()[rows_.back().variable].is(rows_.back().extent)));
  }

  bool visits_panels_inside(const Loop& loop, std::int64_t lanes) {
    const std::int64_t panels = (*stage_.getTile())[loop.variable].example();
    return loop.variable + 2 == stage_.getShape().size() && terms_.is_constant() &&
           terms_ <= few_terms &&
           terms_ * panels * lanes * ir::element_bytes(contraction_.b.getType()) <=
               most_revisited_bytes;
  }

  void for_each(const Loop& loop, const Place& place, llvm::function_ref<void(Value)> body) {
    builder_.for_each(place.iteration.emit(builder_, loop.begin),
                      place.iteration.emit(builder_, loop.end), body);
  }

  void emit_outer(Place place, llvm::ArrayRef<Loop> loops) {
    if (loops.empty()) return emit_rows(place);
    for_each(loops.front(), place, [&](Value index) {
      place.bind(loops.front(), index);
      emit_outer(place, loops.drop_front());
    });
  }

  void emit_rows(const Place& place) {
    const Iteration& outside = place.iteration;
    Value count = builder_.integer(1);
    for (const Loop& loop : rows_) {
      count = builder_.createOrFold<arith::MulIOp>(
          count, outside.emit(builder_, max(loop.end - loop.begin, 0)));
    }
    if (widens_) tiles_->widen_panel(outside, block_);
    if (prefetches_) {
      const Value steps = arith::DivUIOp::create(
          builder_, arith::AddIOp::create(builder_, count, builder_.integer(steps_.rows - 1)),
          builder_.integer(steps_.rows));
      tiles_->prefetch_next_panel(outside, block_, steps,
                                  llvm::divideCeilSigned(sharers_, steps_.rows));
    }
    steps_.in_runs ? emit_runs(place, rows_) : emit_scattered_rows(place, count);
    builder_.tag("register_tiles");
  }

  /// The last step of a run may read more rows than it has. Their sums are stored at the last real
  /// row before them, whose own sums then overwrite them, since a tile's rows are stored in
  /// reverse.
  void emit_runs(Place place, llvm::ArrayRef<Loop> loops) {
    const Loop& loop = loops.front();
    if (loops.size() > 1) {
      return for_each(loop, place, [&](Value index) {
        place.bind(loop, index);
        emit_runs(place, loops.drop_front());
      });
    }
    const auto length = (loop.end - loop.begin).as_constant();
    const Value last = length && *length % steps_.rows == 0
                           ? nullptr
                           : place.iteration.emit(builder_, loop.end - 1);
    goes_backwards_ = last && !is_in_scratch_;
    const auto emit_step = [&](Value first) {
      const auto forwards = [&](std::int64_t done) -> Value {
        const Value index = builder_.createOrFold<arith::AddIOp>(first, builder_.integer(done));
        return last && done > 0 ? arith::MinSIOp::create(builder_, index, last) : index;
      };
      const Value top = goes_backwards_ ? forwards(steps_.rows - 1) : nullptr;
      const auto backwards = [&](std::int64_t done) -> Value {
        const Value index = builder_.createOrFold<arith::SubIOp>(top, builder_.integer(done));
        return done > 0 ? arith::MaxSIOp::create(builder_, index, first) : index;
      };
      llvm::SmallVector<Place, 0> rows(steps_.rows, place);
      for (const auto [done, row] : llvm::enumerate(rows))
        row.bind(loop, goes_backwards_ ? backwards(done) : forwards(done));
      emit_panels(rows);
    };
    builder_.for_each(place.iteration.emit(builder_, loop.begin),
                      place.iteration.emit(builder_, loop.end), emit_step,
                      builder_.integer(steps_.rows));
  }

  /// Steps through the rows as an odometer does. Past the last row it stays there, so the last step
  /// computes that row several times.
  void emit_scattered_rows(const Place& place, Value count) {
    Values begins;
    Values ends;
    for (const Loop& loop : rows_) {
      begins.push_back(place.iteration.emit(builder_, loop.begin));
      ends.push_back(place.iteration.emit(builder_, loop.end));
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
    const auto emit_step = [&](Value first, Values position) {
      const Value left = arith::SubIOp::create(builder_, count, first);
      llvm::SmallVector<Place, 0> rows(steps_.rows, place);
      for (const auto [done, row] : llvm::enumerate(rows)) {
        for (const auto [loop, index] : llvm::zip_equal(rows_, position)) row.bind(loop, index);
        advance(position, arith::CmpIOp::create(builder_, arith::CmpIPredicate::sgt, left,
                                                builder_.integer(done + 1)));
      }
      emit_panels(rows);
      return position;
    };
    builder_.loop(builder_.integer(0), count, begins, emit_step, builder_.integer(steps_.rows));
  }

  void emit_panels(llvm::MutableArrayRef<Place> rows) {
    if (!panels_) return emit_tile(rows);
    for_each(*panels_, rows.front(), [&](Value panel) {
      for (Place& row : rows) row.bind(*panels_, panel);
      emit_tile(rows);
    });
  }

  /// Prefetches what the results at `places` will touch, so that it arrives while terms are added.
  void prefetch_results(llvm::ArrayRef<Place> places) {
    for (const Place& place : places) {
      if (epilogue_ != nullptr) {
        epilogue_->prefetch(place.position);
      } else if (is_far(stage_.getResult())) {
        emit_prefetch(builder_, tiles_->with_lanes(place.iteration),
                      frame_.memory_of(stage_.getResult()),
                      accesses_.value_of(stage_.getBody()->getTerminator()));
      }
    }
  }

  void emit_tile(llvm::ArrayRef<Place> places) {
    auto rows = llvm::map_to_vector<0>(places, [](const Place& at) { return at.iteration; });
    prefetch_results(places);
    prefetcher_.advance_by_products(
        static_cast<double>(std::ssize(rows) * stage_.getShape().back().fixed() *
                            (block_ != nullptr ? terms_in_a_block : nominal(terms_))));
    Values sums = tiles_->sums(rows, block_,
                               !steps_.in_runs   ? 0
                               : goes_backwards_ ? -row_stride()
                                                 : row_stride());
    if (epilogue_ != nullptr) {
      for (const auto [place, sum] : llvm::zip_equal(llvm::reverse(places), llvm::reverse(sums)))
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
    for (const auto [row, sum] : llvm::zip_equal(llvm::reverse(rows), llvm::reverse(sums)))
      emit_store(builder_, row, results, offset, nullptr, sum);
  }

  VectorBuilder& builder_;
  KernelFrame& frame_;
  Prefetcher& prefetcher_;
  ir::StageOp stage_;
  ir::Contraction contraction_;
  const ir::Accesses& accesses_;
  Epilogue* epilogue_;
  ir::Size terms_;
  /// Whether the operand `a` is in scratch.
  bool is_in_scratch_;
  std::optional<RegisterTiles> tiles_;
  RowSteps steps_;

  llvm::SmallVector<Loop, 4> outer_;
  llvm::SmallVector<Loop, 4> rows_;
  /// Set if the loop over panels is inside the one over rows.
  std::optional<Loop> panels_;
  /// Whether many rows share each panel in turn, and whether that is then widened for them.
  bool prepares_panels_ = false;
  bool widens_ = false;
  bool prefetches_ = false;
  bool goes_backwards_ = false;
  /// The rows of a tile that share a panel.
  std::int64_t sharers_ = 1;
  /// Set inside a loop over blocks that is outermost.
  const TermBlock* block_ = nullptr;
  Value is_first_block_;
};

}  // namespace

bool prefetches_its_rows(ir::Contraction contraction) {
  const ir::Sizes shape = contraction.fold->getParentOfType<ir::StageOp>().getShape();
  return is_far(contraction.a.getSource()) && !contraction.a_has_lanes() && shape.end()[-2].is(1) &&
         contraction.fold.getShape().back().as_constant() >= long_row;
}

void emit_contraction(const StageContext& context, ir::StageOp stage, ir::Contraction contraction,
                      const ir::Accesses& accesses, const Iteration& iteration,
                      llvm::ArrayRef<Loop> loops, Epilogue* epilogue) {
  ContractionEmitter(context, stage, contraction, accesses, loops, epilogue).emit(iteration);
}

}  // namespace braze::codegen::cpu
