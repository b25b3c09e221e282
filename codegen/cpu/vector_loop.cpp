#include "codegen/cpu/vector_loop.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using ir::Interval;
using mlir::Value;
namespace arith = mlir::arith;

/// Bounds on the copies of a body.
constexpr std::size_t max_static_pieces = 160;
constexpr std::size_t max_dynamic_interiors = 4;

class VectorLoop {
 public:
  VectorLoop(VectorBuilder& builder, const Iteration& iteration, const LanePlan& plan, Sites sites,
             bool can_mask, Value carried, LoopBody body)
      : builder_(builder),
        iteration_(iteration),
        plan_(plan),
        sites_(sites),
        can_mask_(can_mask),
        carried_(carried),
        body_(body) {}

  Value emit() {
    Interior interior{plan_.loop, iteration_};
    const bool moves = narrow_to_moving_borders(interior.loop, interior.iteration, sites_);
    const auto segments = static_segments(interior.iteration, plan_.loop.variable, sites_);
    if (plan_.loop.is_constant() && !moves) {
      if (const auto pieces = cut_into_pieces(segments); pieces.size() <= max_static_pieces) {
        for (const Interval piece : pieces) emit_piece(piece);
        return carried_;
      }
    }
    emit_dynamic(interior, segments);
    return carried_;
  }

 private:
  /// A part of the loop, and what is known inside it.
  struct Interior {
    Loop loop;
    Iteration iteration;
  };

  Iteration vectorized(Iteration iteration, const IndexExpr& first, std::int64_t count) const {
    iteration.vectorize(plan_.loop.variable, first, count, plan_.inner, plan_.register_lanes);
    return iteration;
  }

  /// Emits `count` iterations of `steps` steps each, from `first` on.
  void emit_run(const Iteration& outside, const IndexExpr& first, const IndexExpr& count,
                std::int64_t steps, llvm::StringRef schedule) {
    const std::int64_t most = std::min(outside.domain().range(count).hi, plan_.loop.extent / steps);
    if (most <= 0) return;
    carried_ = builder_.guarded_loop(
        builder_.integer(0), outside.emit(builder_, count), carried_,
        [&](Value index, Value carried) {
          Iteration inside = outside;
          const IndexExpr step = inside.add_symbol({0, most - 1}, index);
          return body_(vectorized(inside, first + step * steps, steps), carried);
        });
    builder_.tag(schedule);
  }

  // With constant bounds, the loop is cut into runs of whole vectors inside one segment, and single
  // vectors between them. Those are at known positions, so their lanes' addresses are constants.

  llvm::SmallVector<Interval> cut_into_pieces(llvm::ArrayRef<Interval> segments) const {
    llvm::SmallVector<Interval> pieces;
    const std::int64_t end = plan_.loop.end.constant_term();
    for (std::int64_t first = plan_.loop.begin.constant_term(); first < end;) {
      while (segments.front().hi < first) segments = segments.drop_front();
      const std::int64_t whole = (std::min(segments.front().hi + 1, end) - first) / plan_.group;
      const std::int64_t next =
          std::min(first + (std::max<std::int64_t>(whole, 1) * plan_.group), end);
      pieces.push_back({first, next - 1});
      first = next;
    }
    return pieces;
  }

  void emit_piece(Interval piece) {
    Iteration iteration = iteration_;
    iteration.domain().set_range(plan_.loop.variable, piece);
    if (piece.size() > plan_.group) {
      emit_run(iteration, piece.lo, piece.size() / plan_.group, plan_.group,
               plan_.inner.empty() ? "interior" : "interleaved");
    } else {
      carried_ = body_(vectorized(iteration, piece.lo, piece.size()), carried_);
      builder_.tag("single");
    }
  }

  // Otherwise the longest segments get vector loops, and what is left goes a step at a time. Loops
  // that tiles cut are long, so that is little.

  void emit_dynamic(const Interior& inside_moving_borders, llvm::ArrayRef<Interval> segments) {
    llvm::SmallVector<Interval> chosen(segments);
    if (chosen.size() > 1) llvm::erase_if(chosen, [&](auto s) { return s.size() < plan_.group; });
    while (chosen.size() > max_dynamic_interiors) {
      chosen.erase(llvm::min_element(chosen, [](auto a, auto b) { return a.size() < b.size(); }));
    }

    const Interval range = iteration_.domain().range(IndexExpr::variable(plan_.loop.variable));
    IndexExpr done = plan_.loop.begin;
    for (const Interval segment : chosen) {
      Interior interior = inside_moving_borders;
      Loop& loop = interior.loop;
      if (segment.lo > range.lo) loop.begin = max(loop.begin, segment.lo);
      if (segment.hi < range.hi) loop.end = min(loop.end, segment.hi + 1);
      interior.iteration.domain().set_range(loop.variable, segment);
      done = emit_interior(interior, done);
    }
    emit_steps(done, plan_.loop.end);
  }

  /// Emits all from `done` to near the end of `interior`, and returns where it stopped.
  IndexExpr emit_interior(const Interior& interior, const IndexExpr& done) {
    const ir::Domain& domain = iteration_.domain();
    const Loop& whole = plan_.loop;
    IndexExpr first = domain.simplify(interior.loop.begin);
    if (first != done) {
      // Periodic patterns need every vector to start in the same phase.
      const std::int64_t unit = is_periodic(interior.iteration) ? plan_.group : 1;
      first = whole.begin + ceil_div(max(first, done) - whole.begin, unit) * unit;
      emit_steps(done, min(first, whole.end));
    }
    IndexExpr length = domain.simplify(interior.loop.end - first);
    length = domain.simplify(max(length, 0));
    const IndexExpr count = domain.simplify(floor_div(length, plan_.group));
    emit_run(interior.iteration, first, count, plan_.group, "dynamic");

    const IndexExpr tail = domain.simplify(mod(length, plan_.group));
    const IndexExpr stop = first + count * plan_.group;
    if (tail != 0 && !emit_masked_tail(interior.iteration, stop, tail)) return stop;
    return interior.loop.end == whole.end ? whole.end : first + length;
  }

  void emit_steps(const IndexExpr& begin, const IndexExpr& end) {
    emit_run(iteration_, begin, iteration_.domain().simplify(end - begin), 1, "steps");
  }

  bool is_periodic(const Iteration& iteration) const {
    return llvm::any_of(sites_, [&](const StageIndices::Site* site) {
      return site->value && !periods(iteration.in_loops(*site->value), plan_.loop.variable).empty();
    });
  }

  /// Declines unless every access that moves with the loop is contiguous.
  bool emit_masked_tail(const Iteration& interior, const IndexExpr& first, const IndexExpr& count) {
    if (!can_mask_) return false;
    for (const StageIndices::Site* site : sites_) {
      if (site->bytes == 0) continue;
      IndexExpr offset = interior.in_loops(*site->value);
      if (!offset.depends_on(plan_.loop.variable) && site->tests.empty() && plan_.inner.empty()) {
        continue;
      }
      if (!builder_.target().can_mask(site->bytes)) return false;
      std::int64_t stride = 1;
      for (const Loop& loop : llvm::reverse(llvm::to_vector(
               llvm::concat<const Loop>(llvm::ArrayRef(plan_.loop), plan_.inner)))) {
        offset = offset - IndexExpr::variable(loop.variable) * stride;
        if (offset.depends_on(loop.variable)) return false;
        stride *= loop.extent;
      }
    }

    const Value lanes = interior.emit(builder_, count * plan_.inner_lanes());
    const Value any =
        arith::CmpIOp::create(builder_, arith::CmpIPredicate::sgt, lanes, builder_.integer(0));
    carried_ = builder_.branch(
        any,
        [&] {
          Iteration tail = vectorized(interior, first, plan_.group);
          const Value limit = arith::TruncIOp::create(builder_, builder_.getI32Type(), lanes);
          tail.set_mask(
              arith::CmpIOp::create(builder_, arith::CmpIPredicate::slt,
                                    builder_.integers(llvm::to_vector(llvm::seq(tail.width())), 32),
                                    builder_.spread(limit, tail.width())));
          return body_(tail, carried_);
        },
        [&] { return carried_; });
    builder_.tag("masked_tail");
    return true;
  }

  VectorBuilder& builder_;
  const Iteration& iteration_;
  const LanePlan& plan_;
  Sites sites_;
  bool can_mask_;
  Value carried_;
  LoopBody body_;
};

}  // namespace

Value emit_vector_loop(VectorBuilder& builder, const Iteration& iteration, const LanePlan& plan,
                       Sites sites, bool can_mask, Value carried, LoopBody body) {
  return VectorLoop(builder, iteration, plan, sites, can_mask, carried, body).emit();
}

}  // namespace braze::codegen::cpu
