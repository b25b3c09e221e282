#include "passes/lower/short_integers.h"

#include "ir/dialect/tensors.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using mlir::Value;

constexpr int deepest_formula = 12;

struct Range {
  std::int64_t low = INT32_MIN;
  std::int64_t high = INT32_MAX;

  bool is_short() const { return low >= INT16_MIN && high <= INT16_MAX; }
};

Range range_of(Value tensor, int depth) {
  mlir::Operation* op = tensor.getDefiningOp();
  const auto type = llvm::dyn_cast<mlir::IntegerType>(ir::element_of(tensor));
  if (!type || type.getWidth() > 32 || type.isUnsignedInteger(32) || depth == deepest_formula)
    return {};
  if (const unsigned bits = type.getWidth(); bits < 32) {
    return type.isUnsigned() || bits == 1 ? Range{0, (1 << bits) - 1}
                                          : Range{llvm::minIntN(bits), llvm::maxIntN(bits)};
  }
  if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) {
    const auto splat = llvm::dyn_cast<mlir::SplatElementsAttr>(constant.getValue());
    if (!splat) return {};
    const auto value = splat.getSplatValue<std::int32_t>();
    return {value, value};
  }
  if (!llvm::isa<ir::CastOp, ir::ReindexOp, ir::AddOp, ir::SubOp>(op)) return {};
  const Range a = range_of(op->getOperand(0), depth + 1);
  if (op->getNumOperands() == 1 || !a.is_short()) return a;
  const Range b = range_of(op->getOperand(1), depth + 1);
  if (!b.is_short()) return {};
  if (llvm::isa<ir::AddOp>(op)) return {a.low + b.low, a.high + b.high};
  if (llvm::isa<ir::SubOp>(op)) return {a.low - b.high, a.high - b.low};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

}  // namespace

std::optional<std::int64_t> short_magnitude(Value tensor) {
  const Range range = ir::element_of(tensor).isSignlessInteger(32) ? range_of(tensor, 0) : Range();
  return range.is_short() ? std::optional(std::max(-range.low, range.high)) : std::nullopt;
}

bool can_pair(const Product& product) {
  return !product.summed.empty() &&
         llvm::all_of(std::array{product.a, product.b}, [&](const Factor& f) {
           return uses(f, product.last_term()) && is_plain(f, product.last_term());
         });
}

Product in_pairs(ir::TensorBuilder& builder, Product product) {
  const ir::Size terms = std::exchange(product.summed.back(), ceil_div(product.summed.back(), 2));
  for (Factor* factor : {&product.a, &product.b}) {
    const unsigned axis =
        llvm::find(factor->map, IndexExpr::variable(product.last_term())) - factor->map.begin();
    const IndexExpr own = IndexExpr::variable(axis);
    // The sum may not cover the whole axis, and what lies beyond it must not count.
    const Value x = builder.reindex_axis(factor->tensor, axis, terms, own);
    const auto half = [&](int which) {
      return builder.reindex_axis(x, axis, product.summed.back(), (own * 2) + which,
                                  builder.number(0, x));
    };
    const Value low = builder.apply<ir::AndOp>(half(0), builder.number(UINT16_MAX, x));
    const Value high = builder.apply<ir::ShiftLeftOp>(half(1), builder.number(16, x));
    factor->tensor = builder.apply<ir::OrOp>(low, high);
  }
  return product;
}

}  // namespace braze::passes
