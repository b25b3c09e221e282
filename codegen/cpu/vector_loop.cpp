#include "codegen/cpu/vector_loop.h"

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

#include "codegen/cpu/periods.h"
#include "codegen/cpu/ring.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using ir::Interval;
using mlir::Value;
using Kind = BodyTraits::Kind;
namespace arith = mlir::arith;

// Each piece and each interior is a copy of the body, so these two bound the time to compile it.
constexpr std::size_t max_static_pieces = 160;
constexpr std::size_t max_dynamic_interiors = max_wraps + 1;
/// Among more segments than this, only those of at least an average share get a vector loop.
constexpr std::int64_t many_segments = 32;
/// A border of up to this many registers is covered by single vectors.
constexpr std::int64_t most_registers_at_an_end = 4;
/// Finding its bounds as it runs is a good part of the time of a loop of up to this many vectors.
constexpr std::int64_t most_vectors_in_a_short_loop = 16;
/// A loop bound with more atoms than this is computed once, and then used as a value.
constexpr std::int64_t largest_repeated_bound = 12;

/// The positions from `lo` to `hi`, both included.
struct Piece {
  std::int64_t lo;
  std::int64_t hi;
  /// Whether the vector's last register is moved back over the one before it, to end at `hi`.
  bool overlaps_itself = false;

  std::int64_t size() const { return hi - lo + 1; }
  bool operator==(const Piece&) const = default;
};

class VectorLoop {
 public:
  VectorLoop(VectorBuilder& builder, Iteration iteration, const LanePlan& plan,
             const BodyTraits& traits, Values carried, LoopBody body)
      : builder_(builder),
        iteration_(std::move(iteration)),
        plan_(plan),
        traits_(traits),
        carried_(std::move(carried)),
        body_(body) {
    if (traits.block != nullptr) sites_ = traits.accesses->sites_in(*traits.block);
  }

  Values emit() {
    Interior interior{plan_.loop, iteration_};
    const bool moves = narrow_to_moving_borders(interior.loop, interior.iteration, sites_);
    const auto segments = segments_of(interior.iteration, plan_.loop.variable, sites_);
    if (plan_.loop.is_constant() && !moves && !has_long_period(segments) &&
        llvm::all_of(segments, std::mem_fn(&Interval::is_constant))) {
      if (auto pieces = cut_into_pieces(segments); pieces.size() <= max_static_pieces) {
        emit_static(std::move(pieces));
        return carried_;
      }
    }
    if (moves && try_to_miss_borders(interior, segments)) return carried_;
    if ((moves || !try_both_ends(segments)) && !try_runs_between_borders(segments))
      emit_dynamic(std::move(interior), segments);
    return carried_;
  }

 private:
  /// A part of the loop, and what is known inside it.
  struct Interior {
    Loop loop;
    Iteration iteration;
  };

  std::optional<Period> long_period_in(const Iteration& iteration) const {
    const unsigned variable = plan_.loop.variable;
    if (is_in_a_period_ || !is_periodic(iteration, variable, sites_)) return std::nullopt;
    return long_period(iteration, plan_, live_sites(*traits_.accesses, *traits_.block, iteration));
  }

  bool has_long_period(llvm::ArrayRef<Interval> segments) const {
    Iteration inside = iteration_;
    inside.domain().set_range(plan_.loop.variable, longest(segments));
    return longest(segments).size().example() > plan_.group && long_period_in(inside);
  }

  static Interval longest(llvm::ArrayRef<Interval> segments) {
    return *std::ranges::max_element(segments, {}, [](auto& s) { return s.size().example(); });
  }

  Iteration vectorized(Iteration iteration, const IndexExpr& first, std::int64_t count) const {
    iteration.vectorize(plan_.loop.variable, first, count, plan_.inner, plan_.register_lanes,
                        plan_.planar);
    return iteration;
  }

  /// True in the lanes of `vector` from position `first` on. Null if the others do no harm.
  Value fresh_from(const Iteration& vector, const IndexExpr& first) const {
    if (traits_.kind == Kind::repeatable || traits_.kind == Kind::in_turn) return {};
    return vector.emit_condition(builder_, IndexExpr::variable(plan_.loop.variable) - first);
  }

  /// What the loop carries after `steps` more steps.
  Values turned(Values carried, std::int64_t steps) const {
    if (traits_.kind != Kind::in_turn) return carried;
    return {turn_ring(builder_, carried.front(), steps * plan_.inner_lanes())};
  }

  /// Emits `count` iterations of `steps` steps each, from `first` on.
  void emit_run(const Iteration& outside, const IndexExpr& first, const IndexExpr& count,
                std::int64_t steps, llvm::StringRef schedule) {
    const std::int64_t most =
        std::min(outside.domain().range(count).hi.as_constant().value_or(INT64_MAX),
                 plan_.loop.extent / steps);
    if (most <= 0) return;
    const auto known = count.as_constant();
    const Value zero = builder_.integer(0);
    const Value end = known ? builder_.integer(*known) : outside.emit(builder_, count);
    const auto step = [&](Value index, const Values& carried) {
      Iteration inside = outside;
      const IndexExpr number = inside.add_counter({0, most - 1}, index);
      return turned(body_(vectorized(inside, first + number * steps, steps), carried, nullptr),
                    steps);
    };
    // Even where the loop is sure to run, the guard keeps its invariants out of other loops'
    // registers.
    carried_ = builder_.guarded_loop(zero, end, carried_, step);
    builder_.tag(schedule);
  }

  /// Emits `then` if `e` is positive, and otherwise `otherwise`.
  void emit_if(const Iteration& iteration, const IndexExpr& e, llvm::function_ref<void()> then,
               llvm::function_ref<void()> otherwise) {
    const Interval range = iteration.domain().range(e);
    if (range.lo.is_constant() && range.lo > 0) return then();
    if (range.hi.is_constant() && range.hi <= 0) return otherwise();
    const auto arm = [this, before = carried_](llvm::function_ref<void()> emit_arm) {
      return [=, this] {
        carried_ = before;
        emit_arm();
        return carried_;
      };
    };
    const Value positive = arith::CmpIOp::create(builder_, arith::CmpIPredicate::sgt,
                                                 iteration.emit(builder_, e), builder_.integer(0));
    carried_ = builder_.branch_with(positive, arm(then), arm(otherwise));
  }

  // With constant bounds, the loop is cut into runs of whole vectors inside one segment, and single
  // vectors between them. Those are at known positions, so their lanes' addresses are constants.

  llvm::SmallVector<Piece> cut_into_pieces(llvm::ArrayRef<Interval> segments) const {
    llvm::SmallVector<Piece> pieces;
    const std::int64_t end = *plan_.loop.end.as_constant();
    for (std::int64_t first = *plan_.loop.begin.as_constant(); first < end;) {
      while (segments.front().hi < first) segments = segments.drop_front();
      const std::int64_t whole =
          (std::min(segments.front().hi.fixed() + 1, end) - first) / plan_.group;
      const std::int64_t next =
          std::min(first + (std::max<std::int64_t>(whole, 1) * plan_.group), end);
      pieces.push_back({first, next - 1});
      first = next;
    }
    return pieces;
  }

  /// Extends a last piece that is short of whole registers back over what is done.
  void overlap_tail(llvm::SmallVectorImpl<Piece>& pieces) const {
    const std::int64_t length = pieces.back().hi - pieces.front().lo + 1;
    Piece& tail = pieces.back();
    if (tail.size() >= plan_.group || traits_.kind == Kind::in_place ||
        traits_.kind == Kind::in_turn) {
      return;
    }
    // A fold has no use for part of a register, and one masked register beats two halves.
    const bool is_fold = traits_.kind == Kind::fold;
    if ((is_fold || builder_.target().masks_are_free(1)) && length < plan_.steps_to_fill()) return;
    const std::int64_t unit =
        std::min<std::int64_t>(plan_.steps_to_fill(), std::bit_floor<std::uint64_t>(length));
    const std::int64_t odd = tail.size() % unit;
    if (odd == 0 || (std::has_single_bit<std::uint64_t>(odd) && plan_.planar == 0 && !is_fold))
      return;
    // The last register of a vector can overlap the others, which it then runs beside.
    if (tail.size() > unit && !is_fold && plan_.inner.empty() && unit == plan_.register_lanes) {
      tail.overlaps_itself = true;
      return;
    }
    const Piece last{tail.hi + 1 - unit, tail.hi};
    tail.hi -= odd;
    if (tail.size() == 0) pieces.pop_back();
    pieces.push_back(last);
  }

  void emit_static(llvm::SmallVector<Piece> pieces) {
    if (pieces.empty()) return;
    overlap_tail(pieces);
    std::int64_t done = pieces.front().lo;
    for (const Piece piece : pieces) {
      Iteration iteration = iteration_;
      iteration.domain().set_range(plan_.loop.variable, {piece.lo, piece.hi});
      if (piece.size() > plan_.group) {
        emit_run(iteration, piece.lo, piece.size() / plan_.group, plan_.group,
                 run_name("interior"));
      } else {
        Iteration vector = vectorized(iteration, piece.lo, piece.size());
        if (piece.overlaps_itself) vector.overlap_last_register();
        carried_ = body_(vector, carried_, fresh_from(vector, done));
        builder_.tag(piece.lo < done || piece.overlaps_itself ? "overlapped" : "single");
        if (!traits_.is_last || piece != pieces.back()) carried_ = turned(carried_, piece.size());
      }
      done = piece.hi + 1;
    }
  }

  /// A short loop, such as that of a window, mostly misses the borders that outer loops move. Its
  /// bounds are then constant.
  bool try_to_miss_borders(const Interior& interior, llvm::ArrayRef<Interval> segments) {
    const Loop& loop = plan_.loop;
    if (!loop.is_constant() || segments.size() > 1 ||
        loop.extent > most_vectors_in_a_short_loop * plan_.group ||
        is_periodic(interior.iteration, loop.variable, sites_))
      return false;
    const Interval whole{loop.begin.constant_term(), loop.end.constant_term() - 1};
    const auto emit_whole = [&] {
      const llvm::SaveAndRestore inside(iteration_, interior.iteration);
      emit_static(cut_into_pieces(whole));
    };
    emit_if(iteration_, interior.loop.end - interior.loop.begin - (whole.size() - 1), emit_whole,
            [&] { emit_dynamic(interior, segments); });
    return true;
  }

  llvm::StringRef run_name(llvm::StringRef plain) const {
    if (plan_.inner.empty()) return plain;
    return plan_.planar > 0 ? "planar" : "interleaved";
  }

  // A row whose length is a formula has single vectors at known distances from either end, which
  // cover its borders. Those between them overlap as they must.

  bool try_both_ends(llvm::ArrayRef<Interval> segments) {
    const Loop& loop = plan_.loop;
    const Interval all{segments.front().lo, segments.back().hi};
    if (segments.size() == 1 || traits_.kind != Kind::repeatable || !all.lo.is_constant() ||
        loop.begin != all.lo || loop.end != all.hi + 1) {
      return false;
    }
    const Interval middle = longest(segments);
    Iteration inside = iteration_;
    inside.domain().set_range(loop.variable, middle);
    const std::int64_t unit = plan_.steps_to_fill();
    const std::int64_t head = llvm::alignTo((middle.lo - all.lo).example(), unit);
    const std::int64_t tail = llvm::alignTo((all.hi - middle.hi).example(), unit);
    if (std::max(head, tail) > most_registers_at_an_end * unit || !middle.lo.is_constant() ||
        middle.size().example() < unit || is_periodic(inside, loop.variable, sites_) ||
        !assume_usually_at_most(all.hi - middle.hi, tail) || !assume_at_most(unit, middle.size()) ||
        !assume_at_most(std::max(head, tail), all.size())) {
      return false;
    }

    const auto emit_end = [&](const ir::Size& start, std::int64_t length) {
      for (std::int64_t done = 0; done < length; done += unit) {
        Iteration end = iteration_;
        end.domain().set_range(loop.variable, {start + done, start + done + unit - 1});
        body_(vectorized(end, start + done, unit), carried_, nullptr);
        builder_.tag("single");
      }
    };
    emit_end(all.lo, head);
    const ir::Size length = max(all.size() - head - tail, 0);
    const ir::Size vectors = floor_div(length, plan_.group);
    emit_run(inside, all.lo + head, vectors, plan_.group, run_name("dynamic"));
    const auto emit_register = [&](Value index, const Values&) {
      Iteration rest = inside;
      const IndexExpr number = rest.add_symbol({0, (plan_.group / unit) - 1}, index);
      const IndexExpr wanted = (number * unit) + (all.lo + head + (vectors * plan_.group));
      const IndexExpr first =
          rest.add_symbol({middle.lo, middle.hi + 1 - unit},
                          rest.emit(builder_, min(wanted, IndexExpr(middle.hi + 1 - unit))));
      return body_(vectorized(rest, first, unit), carried_, nullptr);
    };
    builder_.guarded_loop(builder_.integer(0),
                          builder_.size(ceil_div(mod(length, plan_.group), unit)), carried_,
                          emit_register);
    builder_.tag("overlapped");
    emit_end(all.hi + 1 - tail, tail);
    return true;
  }

  // Where long parts are too many for a loop each, or move with outer loops, the loop finds the
  // next border as it runs. Up to there all lanes agree, and the body branches as scalar code does.

  bool try_runs_between_borders(llvm::ArrayRef<Interval> segments) {
    const Loop& loop = plan_.loop;
    const std::size_t long_segments =
        llvm::count_if(segments, [&](auto& s) { return s.size().example() >= plan_.group; });
    if ((long_segments < max_dynamic_interiors &&
         !has_deep_moving_border(iteration_, loop.variable, sites_, plan_.group)) ||
        is_periodic(iteration_, loop.variable, sites_))
      return false;
    const auto borders = linear_borders(iteration_, loop.variable, sites_);
    if (!borders) return false;

    BodyTraits traits = traits_;
    traits.can_mask = traits.is_last = false;
    const auto emit_one = [&](const Iteration& inside, const Loop& run, const Values& carried) {
      LanePlan plan = plan_;
      plan.loop = run;
      VectorLoop part(builder_, inside, plan, traits, carried, body_);
      part.emit_steps(inside, part.emit_interior({run, inside}, run.begin), run.end);
      return part.carried_;
    };
    carried_ = for_each_run(builder_, iteration_, loop, *borders, carried_, emit_one);
    return true;
  }

  // Otherwise the longest segments get vector loops, and what is left goes a step at a time. Loops
  // that tiles cut are long, so that is little.

  void emit_dynamic(Interior inside_moving_borders, llvm::ArrayRef<Interval> segments) {
    llvm::SmallVector<Interval> chosen(segments);
    // Each one adds two copies of the body, so among many it must be a good part of the loop.
    const std::int64_t share = (segments.back().hi - segments.front().lo).example() / many_segments;
    const std::int64_t least =
        std::max(plan_.steps_to_fill(), std::ssize(segments) > many_segments ? share : 0);
    const auto length = [&](const Interval& segment) {
      const ir::Size size = segment.size();
      return size.is_constant() ? size.example() : std::max(size.example(), plan_.group);
    };
    if (chosen.size() > 1) llvm::erase_if(chosen, [&](auto& s) { return length(s) < least; });
    while (chosen.size() > max_dynamic_interiors) {
      chosen.erase(std::ranges::min_element(chosen, {}, length));
    }

    const Interval range = iteration_.domain().range(IndexExpr::variable(plan_.loop.variable));
    IndexExpr done = plan_.loop.begin;
    for (const Interval& segment : chosen) {
      // Each interior uses the end of the last several times, so that must not grow as it nests.
      if (done.size() > largest_repeated_bound) {
        const Interval bounds = iteration_.domain().range(done);
        const Value value = iteration_.emit(builder_, done);
        inside_moving_borders.iteration.add_symbol(bounds, value);
        done = iteration_.add_symbol(bounds, value);
      }
      Interior interior = inside_moving_borders;
      Loop& loop = interior.loop;
      if (!same(segment.lo, range.lo)) loop.begin = max(loop.begin, IndexExpr(segment.lo));
      if (!same(segment.hi, range.hi)) loop.end = min(loop.end, IndexExpr(segment.hi + 1));
      interior.iteration.domain().set_range(loop.variable, segment);
      done = emit_interior(interior, done);
    }
    emit_steps(iteration_, done, plan_.loop.end);
  }

  /// Emits all from `done` to near the end of `interior`, and returns where it stopped.
  IndexExpr emit_interior(const Interior& interior, const IndexExpr& done) {
    const ir::Domain& domain = iteration_.domain();
    const Loop& whole = plan_.loop;
    if (const std::optional<Period> period = long_period_in(interior.iteration))
      return emit_periods(interior, *period, done);
    // Periodic patterns need every vector to start in the same phase.
    const bool periodic = is_periodic(interior.iteration, whole.variable, sites_);
    IndexExpr first = domain.simplify(interior.loop.begin);
    if (first != done) {
      const std::int64_t unit = periodic ? plan_.group : 1;
      first = whole.begin + ceil_div(max(first, done) - whole.begin, unit) * unit;
      emit_steps(iteration_, done, min(first, whole.end));
    }
    const IndexExpr length = domain.simplify(max(domain.simplify(interior.loop.end - first), 0));
    const IndexExpr vectors = domain.simplify(floor_div(length, plan_.group));
    const bool masks = can_mask(interior.iteration);

    Iteration inside = interior.iteration;
    const IndexExpr start = periodic ? first : computed_once(inside, first);
    const IndexExpr count = computed_once(inside, vectors);
    emit_run(inside, start, count, plan_.group, run_name("dynamic"));
    if (first == interior.loop.begin && interior.iteration.is_aligned(interior.loop, plan_.group))
      return interior.loop.end == whole.end ? whole.end : first + length;
    const bool is_in_turn = traits_.kind == Kind::in_turn;
    if ((periodic && !masks) || (is_in_turn && !plan_.inner.empty()))
      return first + vectors * plan_.group;

    const IndexExpr tail = computed_once(inside, domain.simplify(mod(length, plan_.group)));
    const IndexExpr stop = start + count * plan_.group;
    const IndexExpr whole_run = computed_once(inside, length);
    const std::int64_t unit = periodic ? plan_.group : plan_.steps_to_fill();
    if (is_in_turn) {
      const bool is_last = traits_.is_last && interior.loop.end == whole.end;
      emit_tail_in_turn(inside, stop, tail, whole_run, masks, is_last);
    } else if (const std::int64_t steps = llvm::alignTo(tail.as_constant().value_or(0), unit);
               steps > unit && whole_run.as_constant() >= steps &&
               traits_.kind == Kind::repeatable) {
      // A tail of known length is one vector, whose registers hide each other's latency.
      body_(vectorized(inside, start + whole_run - steps, steps), carried_, nullptr);
      builder_.tag("overlapped");
    } else if (masks && (periodic || !whole.varies)) {
      emit_masked_tail(inside, stop, tail, unit);
    } else {
      emit_if(
          inside, whole_run - (unit - 1), [&] { emit_overlapped_tail(inside, stop, tail, unit); },
          [&] {
            masks ? emit_masked(inside, start, tail, unit)
                  : emit_steps(inside, start, start + tail);
          });
    }
    return interior.loop.end == whole.end ? whole.end : first + length;
  }

  /// The same where each period gets a vector loop of its own.
  IndexExpr emit_periods(Interior interior, const Period& period, const IndexExpr& done) {
    Loop& loop = interior.loop;
    loop.begin = iteration_.domain().simplify(max(loop.begin, done));
    emit_steps(iteration_, done, min(loop.begin, plan_.loop.end));
    BodyTraits traits = traits_;
    traits.is_last = false;
    const auto emit_one = [&](const Iteration& inside, const Loop& part, const Values& carried) {
      LanePlan plan = plan_;
      plan.loop = part;
      VectorLoop one(builder_, inside, plan, traits, carried, body_);
      one.is_in_a_period_ = true;
      return one.emit();
    };
    carried_ = for_each_period(builder_, interior.iteration, loop, period, carried_, emit_one);
    builder_.tag("periods");
    return loop.end == plan_.loop.end ? loop.end : max(loop.begin, loop.end);
  }

  IndexExpr computed_once(Iteration& iteration, const IndexExpr& e) const {
    if (e.size() <= 1) return e;
    return iteration.add_symbol(iteration.domain().range(e), iteration.emit(builder_, e));
  }

  void emit_steps(const Iteration& iteration, const IndexExpr& begin, const IndexExpr& end) {
    emit_run(iteration, begin, iteration.domain().simplify(end - begin), 1, "steps");
  }

  /// Covers a tail of `count` steps by vectors of `unit`. `emit_vector` is told how many steps are
  /// done.
  void cover_tail(const Iteration& outside, const IndexExpr& count, std::int64_t unit,
                  llvm::function_ref<void(Iteration&, const IndexExpr& done)> emit_vector) {
    if (outside.domain().range(count).at_most(0)) return;
    const auto step = [&](Value index, const Values& carried) {
      Iteration inside = outside;
      carried_ = carried;
      emit_vector(inside, inside.add_symbol({0, (plan_.group - 1) / unit}, index) * unit);
      return carried_;
    };
    const Value vectors = outside.emit(builder_, ceil_div(count, unit));
    carried_ = builder_.guarded_loop(builder_.integer(0), vectors, Values(carried_), step);
  }

  /// The last vector ends `count` steps after `stop`, and so overlaps what is done.
  void emit_overlapped_tail(const Iteration& outside, const IndexExpr& stop, const IndexExpr& count,
                            std::int64_t unit) {
    cover_tail(outside, count, unit, [&](Iteration& inside, const IndexExpr& done) {
      const IndexExpr back = computed_once(inside, max(done + unit - count, 0));
      const IndexExpr first = computed_once(inside, stop + done - back);
      const Iteration vector = vectorized(inside, first, unit);
      carried_ = body_(vector, carried_, fresh_from(vector, first + back));
      builder_.tag("overlapped");
    });
  }

  void emit_masked_tail(const Iteration& outside, const IndexExpr& stop, const IndexExpr& count,
                        std::int64_t unit) {
    cover_tail(outside, count, unit, [&](const Iteration& inside, const IndexExpr& done) {
      emit_masked_vector(inside, stop + done, count - done, unit);
    });
  }

  /// Adds the `count` terms from `first` on, which end a run of `length`: whole registers, and then
  /// the rest in one more.
  void emit_tail_in_turn(Iteration iteration, const IndexExpr& first, const IndexExpr& count,
                         const IndexExpr& length, bool masks, bool is_last) {
    const std::int64_t lanes = plan_.register_lanes;
    const IndexExpr registers = iteration.domain().simplify(floor_div(count, lanes));
    emit_run(iteration, first, registers, lanes, "registers");
    const IndexExpr rest = computed_once(iteration, iteration.domain().simplify(mod(count, lanes)));
    const IndexExpr stop = first + registers * lanes;
    const auto turn = [&] {
      if (is_last) return;
      carried_ = {turn_ring(builder_, carried_.front(), iteration.emit(builder_, rest), lanes)};
    };
    if (masks) {
      emit_masked(iteration, stop, rest, lanes);
      return turn();
    }
    const auto emit_overlapped = [&] {
      Iteration inside = iteration;
      const IndexExpr start = computed_once(inside, stop + rest - lanes);
      const Value stale = inside.emit(builder_, lanes - rest);
      carried_ = body_(vectorized(inside, start, lanes), carried_, stale);
      builder_.tag("overlapped");
      turn();
    };
    emit_if(
        iteration, length - (lanes - 1), [&] { emit_if(iteration, rest, emit_overlapped, [] {}); },
        [&] { emit_steps(iteration, stop, stop + rest); });
  }

  void emit_masked(const Iteration& iteration, const IndexExpr& first, const IndexExpr& count,
                   std::int64_t steps) {
    emit_if(iteration, count, [&] { emit_masked_vector(iteration, first, count, steps); }, [] {});
  }

  /// A vector of `steps`, of which at most `count` take effect.
  void emit_masked_vector(const Iteration& iteration, const IndexExpr& first,
                          const IndexExpr& count, std::int64_t steps) {
    Iteration tail = vectorized(iteration, first, steps);
    const Value lanes = arith::MulIOp::create(builder_, iteration.emit(builder_, count),
                                              builder_.integer(plan_.inner_lanes()));
    tail.set_mask(builder_.first_lanes(lanes, tail.width()));
    carried_ = body_(tail, carried_, nullptr);
    builder_.tag("masked_tail");
  }

  /// Whether a tail can be one masked vector. Every access that moves with the loop must be
  /// contiguous.
  bool can_mask(const Iteration& interior) const {
    if (!traits_.can_mask || plan_.planar > 0) return false;
    llvm::SmallVector<Loop, 3> loops = {plan_.loop};
    llvm::append_range(loops, plan_.inner);
    for (const ir::Accesses::Site* site : sites_) {
      if (site->bytes == 0) continue;
      IndexExpr offset = interior.in_loops(*site->value);
      if (!offset.depends_on(plan_.loop.variable) && site->tests.empty() && plan_.inner.empty()) {
        continue;
      }
      if (!builder_.target().can_mask(site->bytes)) return false;
      std::int64_t stride = 1;
      for (const Loop& loop : llvm::reverse(loops)) {
        offset = offset - IndexExpr::variable(loop.variable) * stride;
        if (offset.depends_on(loop.variable)) return false;
        stride *= loop.extent;
      }
    }
    return true;
  }

  VectorBuilder& builder_;
  Iteration iteration_;
  const LanePlan& plan_;
  const BodyTraits& traits_;
  Values carried_;
  LoopBody body_;
  llvm::SmallVector<const ir::Accesses::Site*> sites_;
  bool is_in_a_period_ = false;
};

}  // namespace

bool allows_masks(mlir::Block& body) {
  const auto visit = [](mlir::Operation* op) {
    return op->hasTrait<ir::AddressedByData>() ? mlir::WalkResult::interrupt()
                                               : mlir::WalkResult::advance();
  };
  return !body.walk(visit).wasInterrupted();
}

Values emit_vector_loop(VectorBuilder& builder, const Iteration& iteration, const LanePlan& plan,
                        const BodyTraits& traits, const Values& carried, LoopBody body) {
  return VectorLoop(builder, iteration, plan, traits, carried, body).emit();
}

}  // namespace braze::codegen::cpu
