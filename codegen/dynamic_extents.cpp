#include "codegen/dynamic_extents.h"

#include "ir/analysis/stages.h"

namespace braze::codegen {
namespace {

using ir::IndexExpr;
using Site = ir::Accesses::Site;

/// Dynamic loops are slow over rows shorter than this.
constexpr std::int64_t short_row = 32;
/// A kernel that runs this long soon repays a compilation that makes it faster.
constexpr std::uint64_t cycles_worth_compiling = 2'000'000;

/// The first non-unit axis in the stage's loop order, from either end.
std::optional<unsigned> first_moving(ir::StageOp stage, const auto& order) {
  for (const std::int64_t axis : order) {
    if (stage.getShape()[axis] > 1) return axis;
  }
  return std::nullopt;
}

/// A specialised kernel takes the extent of its outermost loop as an argument, if tiles cut that.
bool is_argument_anyway(ir::StageOp stage, unsigned variable) {
  return first_moving(stage, stage.getOrderAttr().asArrayRef()) == variable &&
         (*stage.getOrigin())[variable].depends_on(0);
}

/// Without borders or periods, lanes take a fold's terms in turn whatever is known of its bounds.
bool is_plain(ir::FoldOp fold, const ir::Accesses& accesses) {
  const auto is_outside = [&](unsigned variable) {
    return !llvm::is_contained(ir::variables_of(fold), variable);
  };
  bool plain = fold.getSupport().empty();
  for (const Site* site : accesses.sites_in(*fold.getBody())) {
    for (const IndexExpr& test : site->tests) plain &= all_variables(test, is_outside);
    if (!site->value) continue;
    for (const auto& term : site->value->terms()) {
      plain &=
          term.atom.kind() == IndexExpr::Kind::variable || all_variables(term.atom, is_outside);
    }
  }
  return plain;
}

bool suits_any_target(ir::StageOp stage, const Variation& variation, const ir::Accesses& accesses) {
  bool suitable = true;
  stage.walk([&](ir::FoldOp fold) { suitable &= is_plain(fold, accesses); });

  const bool runs_long =
      stage->getParentOfType<ir::KernelOp>().getCycles() > cycles_worth_compiling;
  const ir::Domain domain = ir::domain_of(stage);
  const auto dynamic = dynamic_axes(stage, variation);
  for (const Site* site : accesses.sites_in(*stage.getBody())) {
    if (site->bytes == 0) continue;
    const IndexExpr offset = domain.simplify(*site->value);
    // A period follows from the extents, so the code would serve no other shape.
    for (const std::int64_t axis : dynamic) suitable &= ir::periods(offset, axis).empty();
    for (const unsigned variable : llvm::seq(runs_long ? domain.variable_count() : 0)) {
      suitable &= !variation.varies(stage, variable) || ir::finest_stride(offset, variable) != 1 ||
                  domain.range(IndexExpr::variable(variable)).size() >= short_row;
    }
  }
  return suitable;
}

}  // namespace

llvm::SmallVector<std::int64_t> dynamic_axes(ir::StageOp stage, const Variation& variation) {
  llvm::SmallVector<std::int64_t> axes;
  for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
    const std::int64_t extent = stage.getShape()[axis];
    const bool is_fixed = (*stage.getTile())[axis] == extent && !variation.varies(stage, axis);
    if (extent > 1 && (!is_fixed || !axes.empty())) axes.push_back(axis);
  }
  return axes;
}

std::optional<unsigned> innermost_axis(ir::StageOp stage) {
  return first_moving(stage, llvm::reverse(stage.getOrderAttr().asArrayRef()));
}

bool should_be_dynamic(ir::KernelOp kernel, const Variation& variation,
                       llvm::function_ref<bool(ir::StageOp, const ir::Accesses&)> suits) {
  const bool is_needed = llvm::any_of(variation.extents, [](const auto& extent) {
    return !is_argument_anyway(llvm::cast<ir::StageOp>(extent.first), extent.second);
  });
  return is_needed && llvm::all_of(kernel.getOps<ir::StageOp>(), [&](ir::StageOp stage) {
           const ir::Accesses accesses(stage);
           return suits_any_target(stage, variation, accesses) && suits(stage, accesses);
         });
}

}  // namespace braze::codegen
