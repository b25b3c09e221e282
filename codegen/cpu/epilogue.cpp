#include "codegen/cpu/epilogue.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

#include "codegen/cpu/contraction.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
using Kind = IndexExpr::Kind;
namespace arith = mlir::arith;

/// The longest epilogue. Each row of a tile gets a copy of it, and a longer one would gain little,
/// since its arithmetic outweighs the trip through scratch.
constexpr double most_instructions = 12;

ir::LoadOp load_of(ir::StageOp contraction) {
  return llvm::cast<ir::LoadOp>(*contraction->user_begin());
}

/// The variable of the epilogue that runs along the lanes.
std::optional<unsigned> column_of(ir::StageOp contraction) {
  const IndexExpr lane = load_of(contraction).getAt().back();
  const IndexExpr column = lane.kind() == Kind::mod ? lane.lhs() : lane;
  return column.kind() == Kind::variable ? std::optional(column.id()) : std::nullopt;
}

/// Whether the positions of a tile of `next` are just those of the tile of `stage`, apart from a
/// known number of spare lanes in the last panel.
bool has_the_same_box(ir::StageOp stage, ir::StageOp next, unsigned column) {
  const llvm::ArrayRef<IndexExpr> at = load_of(stage).getAt();
  const ir::Size width = stage.getShape().back();
  const IndexExpr columns = IndexExpr::variable(column);
  const bool has_panels = at.back() != columns;
  if (has_panels && (at.back() != mod(columns, width) || at.end()[-2] != floor_div(columns, width)))
    return false;

  llvm::SmallVector<int> uses(next.getShape().size());
  for (const auto [axis, e] : llvm::enumerate(at.drop_back(has_panels ? 1 : 0))) {
    if (stage.getShape()[axis].is(1)) continue;
    const bool is_panel = has_panels && axis + 2 == at.size();
    if (!is_panel && e.kind() != Kind::variable) return false;
    const unsigned own = is_panel ? column : e.id();
    const ir::Size scale = is_panel ? width : 1;
    ++uses[own];
    const auto in_whole_panels = [&](const ir::Size& extent) {
      const bool has_spare_lanes =
          own == column && extent.is_constant() && same(extent, next.getShape()[own]);
      return has_spare_lanes ? align_up(extent, width.fixed()) : extent;
    };
    if (!same(in_whole_panels(next.getShape()[own]), stage.getShape()[axis] * scale) ||
        !same(in_whole_panels((*next.getTile())[own]), (*stage.getTile())[axis] * scale) ||
        (*next.getOrigin())[own] != (*stage.getOrigin())[axis] * scale)
      return false;
  }
  return llvm::all_of(llvm::seq(uses.size()), [&](std::size_t axis) {
    return next.getShape()[axis].is(1) || uses[axis] == 1;
  });
}

/// Whether the lanes of a panel are neighbours at `site`, or all one element.
bool is_dense(const ir::Accesses::Site& site, const ir::Domain& domain, unsigned column,
              const ir::Size& width) {
  if (llvm::any_of(site.tests, [&](const IndexExpr& e) { return e.depends_on(column); }))
    return false;
  if (!site.value) return true;
  const IndexExpr offset = domain.simplify(*site.value);
  bool is_regular = ir::finest_stride(nominal(offset), column) <= 1;
  offset.for_each_atom([&](const IndexExpr& atom) {
    if (atom.kind() == Kind::variable || !atom.depends_on(column)) return;
    is_regular &= (atom.kind() == Kind::floor_div || atom.kind() == Kind::mod) &&
                  atom.lhs().kind() == Kind::variable && always_divides(width, atom.divisor());
  });
  return is_regular;
}

}  // namespace

bool is_epilogue(ir::StageOp stage, ir::StageOp next) {
  auto contraction = ir::Contraction::of(stage);
  if (!contraction || ir::element_count(contraction->fold.getShape()).as_constant() > many_terms)
    return false;
  // A tile of registers may compute its last row twice.
  if (!ir::is_scratch(stage.getResult()) || !stage->hasOneUse() ||
      load_of(stage)->getParentOp() != next || next.getInPlace() || ir::has_row_pass(next))
    return false;
  double instructions = 0;
  for (mlir::Operation& op : *next.getBody()) {
    if (op.getNumRegions() > 0 || op.hasTrait<ir::AddressedByData>()) return false;
    instructions += ir::instruction_count(&op);
  }
  const std::optional<unsigned> column = column_of(stage);
  if (instructions > most_instructions || !column || !has_the_same_box(stage, next, *column))
    return false;
  const ir::Accesses accesses(next);
  return llvm::all_of(accesses.sites_in(*next.getBody()), [&](const ir::Accesses::Site* site) {
    return is_dense(*site, ir::domain_of(next), *column, stage.getShape().back());
  });
}

Epilogue::Epilogue(const StageContext& context, ir::StageOp contraction, ir::StageOp stage,
                   const ir::Accesses& accesses, Iteration iteration)
    : BodyEmitter(context.builder, context.builder.target().arithmetic, context.frame, accesses),
      builder_(context.builder),
      contraction_(contraction),
      stage_(stage),
      iteration_(std::move(iteration)),
      width_(contraction.getShape().back().fixed()),
      last_width_(width_) {
  if (const auto columns = stage.getShape()[*column_of(contraction)].as_constant()) {
    last_width_ = ((*columns - 1) % width_) + 1;
    width_ = std::min(width_, *columns);
  }
  // No address stands for the sums, which are in registers.
  frame_.locate(contraction.getResult(), nullptr);
  for (const auto [axis, extent] : llvm::enumerate(stage.getShape())) {
    if (extent.is(1)) iteration_.replace(axis, 0);
  }
}

Iteration Epilogue::iteration_at(llvm::ArrayRef<Value> position, std::int64_t columns) {
  const ir::Sizes shape = contraction_.getShape();
  Iteration iteration = iteration_;
  IndexExpr first_column;
  for (const auto [extent, e, value] : llvm::zip(shape, load_of(contraction_).getAt(), position)) {
    if (e.kind() == Kind::variable) {
      iteration.bind(e.id(), value);
    } else if (e.has_variables()) {
      first_column = iteration.add_symbol({0, extent - 1}, value) * shape.back();
    }
  }
  const std::int64_t element = ir::element_bytes(contraction_.getResult().getType());
  iteration.vectorize(*column_of(contraction_), first_column, columns, {},
                      builder_.target().register_bytes / element);
  return iteration;
}

void Epilogue::emit(llvm::ArrayRef<Value> position, Value sums) {
  const auto emit_columns = [&](std::int64_t columns) {
    const Iteration iteration = iteration_at(position, columns);
    sums_ = iteration.width() == width_of(sums) ? sums
            : iteration.width() > 1 ? builder_.slice(sums, 0, iteration.width())
                                    : mlir::vector::ExtractOp::create(builder_, sums, 0);
    emit_position(stage_, iteration);
    return Values();
  };
  if (last_width_ == width_) {
    emit_columns(width_);
    return;
  }
  const Value is_whole =
      arith::CmpIOp::create(builder_, arith::CmpIPredicate::slt, position.back(),
                            builder_.size(contraction_.getShape().end()[-2] - 1));
  builder_.branch_with(
      is_whole, [&] { return emit_columns(width_); }, [&] { return emit_columns(last_width_); });
}

void Epilogue::prefetch(llvm::ArrayRef<Value> position) {
  for (const ir::Accesses::Site* site : accesses_.sites_in(*stage_.getBody())) {
    if (!site->tensor || !is_far(site->tensor)) continue;
    emit_prefetch(builder_, iteration_at(position, width_), frame_.memory_of(site->tensor),
                  *site->value);
  }
}

Value Epilogue::load(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
                     Value condition) {
  return memory.address ? emit_load(builder_, iteration, memory, offset, condition) : sums_;
}

void Epilogue::store(const Iteration& iteration, const Memory& memory, const IndexExpr& offset,
                     Value condition, Value value) {
  Memory target = memory;
  target.streamed = false;
  emit_store(builder_, iteration, target, offset, condition, value);
}

Values Epilogue::emit_fold(ir::FoldOp /*fold*/, const Iteration& /*iteration*/) {
  llvm_unreachable("an epilogue has no folds");
}

}  // namespace braze::codegen::cpu
