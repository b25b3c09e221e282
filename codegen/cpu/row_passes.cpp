#include "codegen/cpu/row_passes.h"

#include <mlir/Dialect/Arith/IR/Arith.h>

#include <bit>

#include "codegen/cpu/fold_plan.h"
#include "codegen/cpu/memory_access.h"
#include "codegen/cpu/merge_sort.h"
#include "codegen/cpu/vector_loop.h"
#include "codegen/in_order.h"
#include "ir/analysis/stages.h"
#include "ir/dialect/combiners.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// The hardware prefetcher follows a strip of columns through this many steps of a scan.
constexpr std::int64_t most_steps_in_strips = 4;
/// A total stays in a register for this many steps, each of which is a run of memory of its own.
constexpr std::int64_t steps_at_once = 4;
/// A load waits long for a masked store. So rows that end in one go in strips, which have their
/// totals in registers, if they all stay in the first cache.
constexpr std::int64_t most_bytes_in_strips = 32 << 10;

class RowPasses {
 public:
  RowPasses(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
            ir::LoadOp terms)
      : builder_(context.builder),
        scratch_(context.scratch),
        stage_(stage),
        accesses_(accesses),
        own_{context.frame.memory_of(stage.getResult()),
             accesses.value_of(stage.getBody()->getTerminator())},
        terms_(terms ? Place{context.frame.memory_of(terms.getSource()), accesses.value_of(terms)}
                     : own_) {}

  void emit(const Iteration& iteration, llvm::SmallVector<Loop> loops) {
    const Loop along = take_whole_loops(stage_, loops).back();
    const bool are_side_by_side =
        stage_.getScans() && ir::finest_stride(nominal(own_.offset), along.variable) > 1;
    const LoopPlan plan = plan_nest(builder_.target(), accesses_, *stage_.getBody(), iteration,
                                    loops, are_side_by_side ? Vectorize::always : Vectorize::never);
    for_each_in_order(builder_, plan.iteration, plan.outer, [&](const Iteration& outside) {
      if (!plan.lanes) return emit_whole_rows(outside, nullptr);
      if (along.extent > most_steps_in_strips && plan.lanes->inner.empty() &&
          has_many_strips(*plan.lanes, along)) {
        return emit_in_step(outside, plan, along);
      }
      for_each_vector(outside, *plan.lanes,
                      [&](const Iteration& rows, Value fresh) { emit_whole_rows(rows, fresh); });
    });
  }

 private:
  struct Place {
    Memory memory;
    IndexExpr offset;
  };

  bool has_many_strips(const LanePlan& lanes, const Loop& along) {
    const std::int64_t row = lanes.loop.extent * ir::element_bytes(own_.memory.element);
    const bool has_masked_tail =
        std::popcount<std::uint64_t>(lanes.loop.extent % lanes.register_lanes) > 1;
    return lanes.loop.extent > lanes.group &&
           !(has_masked_tail && along.extent <= most_bytes_in_strips / row);
  }

  /// From main memory, the hardware prefetcher follows only one run in a page.
  bool can_take_several_steps(const Loop& along) {
    constexpr double page_bytes = 4096;
    constexpr double most_cached_bytes = 16 << 20;
    const auto element = static_cast<double>(ir::element_bytes(own_.memory.element));
    return along.is_constant() &&
           (ir::finest_stride(nominal(own_.offset), along.variable) * element >= page_bytes ||
            ir::element_count(stage_.getShape()).estimate() * element <= most_cached_bytes);
  }

  Value load(const Iteration& at, const Place& place) {
    return builder_.spread(emit_load(builder_, at, place.memory, place.offset, nullptr),
                           at.width());
  }
  void store(const Iteration& at, const Place& place, Value value, Value fresh) {
    emit_store(builder_, at, place.memory, place.offset, nullptr, value, fresh);
  }

  void for_each_vector(const Iteration& outside, const LanePlan& lanes,
                       llvm::function_ref<void(const Iteration&, Value fresh)> body) {
    const BodyTraits traits{.kind = BodyTraits::Kind::in_place, .can_mask = false};
    emit_vector_loop(builder_, outside, lanes, traits, {},
                     [&](const Iteration& rows, const Values& none, Value fresh) {
                       body(rows, fresh);
                       return none;
                     });
  }

  void emit_whole_rows(const Iteration& rows, Value fresh) {
    const auto read = [&](const Iteration& at) { return load(at, terms_); };
    const auto write = [&](const Iteration& at, Value value) { store(at, own_, value, fresh); };
    if (stage_.getSorts()) return emit_merge_sort(builder_, stage_, rows, {read, write});
    emit_scan(builder_, builder_.target().arithmetic, stage_, rows, {read, write});
  }

  /// All the rows take a few steps together, which follows memory. Their totals are in scratch.
  void emit_in_step(const Iteration& outside, const LoopPlan& plan, const Loop& along) {
    const LanePlan& lanes = *plan.lanes;
    const mlir::Type running = ir::running_type(ir::element_of(stage_.getResult()));
    const Value address = scratch_.take(row_length(stage_, plan) * ir::element_bytes(running));
    const Place totals{{address, register_type(running, builder_.getContext()), /*padded=*/true},
                       IndexExpr::variable(lanes.loop.variable) - lanes.loop.begin};
    const auto take_steps = [&](Value first, std::int64_t count, bool starts) {
      const Values positions = llvm::map_to_vector<2>(llvm::seq(count), [&](std::int64_t done) {
        return builder_.createOrFold<mlir::arith::AddIOp>(first, builder_.integer(done));
      });
      Iteration here = outside;
      here.bind(along.variable, first);
      for_each_vector(here, lanes, [&](Iteration rows, Value fresh) {
        Value total = starts ? Value() : load(rows, totals);
        for (const Value position : positions) {
          rows.bind(along.variable, position);
          const ScanStep next =
              scan_step(builder_, builder_.target().arithmetic, stage_, total, load(rows, terms_));
          store(rows, own_, next.element, fresh);
          total = next.total;
        }
        store(rows, totals, total, fresh);
      });
    };
    const std::int64_t each = can_take_several_steps(along) ? steps_at_once : 1;
    const std::int64_t at_first = ((along.extent - 1) % each) + 1;
    take_steps(builder_.integer(0), at_first, /*starts=*/true);
    builder_.for_each(
        builder_.integer(at_first), outside.emit(builder_, along.end),
        [&](Value first) { take_steps(first, each, /*starts=*/false); }, builder_.integer(each));
    builder_.tag(in_order_tag);
  }

  VectorBuilder& builder_;
  Scratch& scratch_;
  ir::StageOp stage_;
  const ir::Accesses& accesses_;
  Place own_;
  Place terms_;
};

}  // namespace

ir::LoadOp terms_in_memory(ir::StageOp stage, const ir::Accesses& accesses) {
  mlir::Block& body = *stage.getBody();
  auto load = llvm::dyn_cast<ir::LoadOp>(body.front());
  if (!stage.getScans() || !load || load->getNextNode() != body.getTerminator()) return {};
  const auto is_linear = [](const auto& term) {
    return term.atom.kind() == IndexExpr::Kind::variable;
  };
  const IndexExpr& offset = accesses.value_of(load);
  const auto innermost = IndexExpr::variable(stage.getOrder()->back());
  return llvm::all_of(offset.terms(), is_linear) && offset.coefficient(innermost).is(1) ? load
                                                                                        : nullptr;
}

void emit_row_passes(const StageContext& context, ir::StageOp stage, const ir::Accesses& accesses,
                     const Iteration& iteration, llvm::SmallVector<Loop> loops, ir::LoadOp terms) {
  RowPasses(context, stage, accesses, terms).emit(iteration, std::move(loops));
}

}  // namespace braze::codegen::cpu
