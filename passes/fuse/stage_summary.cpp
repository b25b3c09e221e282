#include "passes/fuse/stage_summary.h"

#include "ir/analysis/stages.h"

namespace braze::passes {
namespace {

using Access = StageSummary::Access;

auto strides_of(const ir::IndexExpr& offset, const ir::Domain& domain) {
  const ir::IndexExpr simple = domain.simplify(offset);
  decltype(Access::strides) strides;
  for (unsigned variable = 0; variable < domain.variable_count(); ++variable) {
    const double stride = ir::finest_stride(simple, variable);
    if (stride > 0) strides.emplace_back(stride, variable);
  }
  llvm::sort(strides);
  return strides;
}

void record(StageSummary& stage, mlir::Value tensor, llvm::ArrayRef<ir::IndexExpr> at,
            double runs) {
  auto* access = llvm::find_if(stage.accesses, [&](auto& a) { return a.tensor == tensor; });
  if (access == stage.accesses.end()) {
    access = &stage.accesses.emplace_back(Access{.tensor = tensor});
    access->coordinates.resize(at.size());
    access->strides = strides_of(ir::memory_offset(tensor, at), stage.domain);
  }
  for (auto [known, coordinate] : llvm::zip_equal(access->coordinates, at)) {
    if (!llvm::is_contained(known, coordinate)) known.push_back(coordinate);
  }
  const auto bytes = [&](llvm::ArrayRef<std::int64_t> shape) {
    return static_cast<double>(ir::element_count(shape) * ir::element_bytes(tensor.getType()));
  };
  access->bytes =
      std::min(access->bytes + (runs * bytes(stage.shape)), bytes(ir::shape_of(tensor)));
}

/// Outermost first. Axes that `leader` does not move along keep their places.
llvm::SmallVector<std::int64_t> loop_order(const Access* leader, std::int64_t rank) {
  auto order = llvm::to_vector(llvm::seq(rank));
  if (leader == nullptr) return order;
  llvm::SmallVector<std::int64_t> moving;
  for (const auto& [stride, variable] : leader->strides) {
    if (variable < rank) moving.push_back(variable);
  }
  auto next = moving.rbegin();
  for (std::int64_t& axis : order) {
    if (llvm::is_contained(moving, axis)) axis = *next++;
  }
  return order;
}

}  // namespace

StageSummary::StageSummary(ir::StageOp stage)
    : op(stage), shape(stage.getShape()), domain(ir::domain_of(stage)) {
  stage.getBody()->walk([&](mlir::Operation* inner) {
    const double runs = ir::runs_per_position(inner);
    size += ir::instruction_count(inner);
    work += ir::instruction_count(inner) * runs;
    if (auto load = llvm::dyn_cast<ir::LoadOp>(inner)) {
      record(*this, load.getSource(), load.getAt(), runs);
    } else if (auto store = llvm::dyn_cast<ir::StoreOp>(inner)) {
      record(*this, store.getDestination(), store.getAt(), runs);
    } else if (auto fetch = llvm::dyn_cast<ir::FetchOp>(inner);
               fetch && fetch.getOffset().front() != 0) {
      const auto bytes = ir::element_count(shape) * ir::element_bytes(fetch.getType());
      fetches.push_back({.tensor = fetch,
                         .strides = strides_of(fetch.getOffset().front(), domain),
                         .bytes = runs * static_cast<double>(bytes)});
    }
  });

  const auto* leader = llvm::max_element(accesses, [](const Access& a, const Access& b) {
    const auto rank = [](const Access& access) {
      return std::pair(llvm::isa<ir::DestinationOp>(access.tensor.getDefiningOp()), access.bytes);
    };
    return rank(a) < rank(b);
  });
  stage.setOrder(loop_order(accesses.empty() ? nullptr : leader, std::ssize(shape)));
  order = stage.getOrderAttr().asArrayRef();
  if (stage.getResult()) {
    record(*this, stage.getResult(), ir::identity_coordinates(shape.size()), /*runs=*/1);
  }
}

}  // namespace braze::passes
