#include "codegen/cuda/zero_padding.h"

#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;

/// Negative zero has a bit set.
bool is_all_zero_bits(mlir::Value value) {
  auto constant = value.getDefiningOp<ir::ConstantOp>();
  return constant && constant.getValue() == mlir::Builder(constant).getZeroAttr(value.getType());
}

/// Drops the clamps of `at` to its axis, and adds the margins that are negative where they act.
IndexExpr unclamp(IndexExpr at, const ir::Size& extent, ir::Coordinates& margins) {
  const bool has_ceiling = at.kind() == IndexExpr::Kind::min && at.rhs() == extent - 1;
  if (has_ceiling) at = IndexExpr(at.lhs());
  if (at.kind() == IndexExpr::Kind::max && at.rhs() == 0) {
    at = IndexExpr(at.lhs());
    margins.push_back(at);
  }
  if (has_ceiling) margins.push_back(extent - 1 - at);
  return at;
}

std::optional<PaddedRead> match(ir::LoadOp load) {
  auto where = load->hasOneUse() ? llvm::dyn_cast<ir::WhereOp>(*load->user_begin()) : nullptr;
  if (!where || where.getA() != load.getResult() || !is_all_zero_bits(where.getB()))
    return std::nullopt;
  auto holds = where.getCondition().getDefiningOp<ir::HoldsOp>();
  if (!holds) return std::nullopt;

  PaddedRead read{.load = load, .where = where};
  ir::Coordinates margins;
  for (const auto& [at, extent] : llvm::zip_equal(load.getAt(), ir::shape_of(load.getSource()))) {
    read.at.push_back(unclamp(at, extent, margins));
  }
  const llvm::ArrayRef<IndexExpr> tests = holds.getCondition();
  if (!std::ranges::is_permutation(tests, margins)) return std::nullopt;
  return read;
}

/// Fills in the reach of `read`, and returns whether it is near the box.
bool measure(PaddedRead& read, ir::StageOp producer) {
  auto user = read.load->getParentOfType<ir::StageOp>();
  ir::Domain domain = ir::domain_of(user);
  ir::Coordinates grid;
  for (const ir::Size& count : user->getParentOfType<ir::KernelOp>().getGrid()) {
    grid.push_back(IndexExpr::variable(domain.add_variable({0, count - 1})));
  }
  ir::Coordinates position = ir::compose(*user.getOrigin(), grid);
  for (auto [at, size] : llvm::zip_equal(position, *user.getTile())) {
    at = at + IndexExpr::variable(domain.add_variable({0, size - 1}));
  }

  const ir::Coordinates origin = ir::compose(*producer.getOrigin(), grid);
  for (const auto& [at, first, size] : llvm::zip_equal(read.at, origin, *producer.getTile())) {
    read.reach.push_back(domain.range(domain.simplify(at.substitute(position) - first)));
    if (!read.reach.back().within({-size, (2 * size) - 1})) return false;
  }
  return true;
}

}  // namespace

llvm::SmallVector<PaddedRead, 0> find_padded_reads(ir::StageOp producer) {
  llvm::SmallVector<PaddedRead, 0> reads;
  for (mlir::Operation* user : producer->getUsers()) {
    std::optional<PaddedRead> read = match(llvm::cast<ir::LoadOp>(user));
    if (read && measure(*read, producer)) reads.push_back(std::move(*read));
  }
  return reads;
}

}  // namespace braze::codegen::cuda
