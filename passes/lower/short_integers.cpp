#include "passes/lower/short_integers.h"

#include <mlir/IR/Matchers.h>

#include "ir/dialect/tensors.h"

namespace braze::passes {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// The search for a range looks through this many operations.
constexpr int deepest_formula = 12;

struct Range {
  std::int64_t low = INT32_MIN;
  std::int64_t high = INT32_MAX;

  bool is_short() const { return low >= INT16_MIN && high <= INT16_MAX; }
  bool is_unsigned_byte() const { return low >= 0 && high <= UINT8_MAX; }
  bool is_signed_byte() const { return low >= INT8_MIN && high <= INT8_MAX; }
};

Range hull(Range a, Range b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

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
  return hull(a, b);
}

/// The number that all the elements of `tensor` are, as far as views and casts show.
Value sole_number(Value tensor) {
  for (mlir::Operation* op = tensor.getDefiningOp();
       llvm::isa<ir::CastOp, ir::ReindexOp>(op) && op->getNumOperands() == 1;
       op = tensor.getDefiningOp())
    tensor = op->getOperand(0);
  auto constant = tensor.getDefiningOp<ir::ConstantOp>();
  const bool is_splat = constant && llvm::isa<mlir::SplatElementsAttr>(constant.getValue());
  return is_splat || ir::element_count(tensor).is(1) ? tensor : nullptr;
}

bool is_zero(Value tensor) {
  const Value number = sole_number(tensor);
  auto constant = number ? number.getDefiningOp<ir::ConstantOp>() : nullptr;
  return constant && mlir::matchPattern(constant.getValue(), mlir::m_Zero());
}

/// An operand that is bytes less `zero`. That is among the bytes too, so padding keeps the form.
struct Bytes {
  /// Null for 0.
  Value zero;
  bool are_signed = false;
};

std::optional<Bytes> as_bytes(Value tensor) {
  while (auto view = tensor.getDefiningOp<ir::ReindexOp>()) {
    if (view.getFill() && !is_zero(view.getFill())) return std::nullopt;
    tensor = view.getSource();
  }
  Value zero;
  if (auto difference = tensor.getDefiningOp<ir::SubOp>();
      difference && sole_number(difference.getB())) {
    tensor = difference.getA();
    if (!is_zero(difference.getB())) zero = difference.getB();
  }
  const Range range = hull(range_of(tensor, 0), zero ? range_of(zero, 0) : Range{0, 0});
  if (!range.is_unsigned_byte() && !range.is_signed_byte()) return std::nullopt;
  return Bytes{zero, range.low < 0};
}

/// What to add to `tensor` to make it bytes that are signed or not, or null for 0.
Value shift_of(ir::TensorBuilder& builder, Value tensor, bool to_signed) {
  const auto [zero, are_signed] = as_bytes(tensor).value_or(Bytes());
  const Value number =
      zero ? builder.reindex(zero, {}, ir::Coordinates(ir::shape_of(zero).size())) : nullptr;
  if (are_signed == to_signed) return number;
  const Value half = builder.number(to_signed ? INT8_MIN : -INT8_MIN, tensor);
  return number ? builder.apply<ir::AddOp>(number, half) : half;
}

/// The sum of `factor` over the summed axes, with extent 1 along the kept axes that it ignores.
Value sum_of_terms(ir::TensorBuilder& builder, const Product& p, const Factor& factor) {
  ir::Extents extents = p.extents();
  for (const unsigned axis : llvm::seq(p.shape.size())) {
    if (!uses(factor, axis)) extents[axis] = 1;
  }
  return builder.reduce(ir::Combiner::sum, builder.reindex(factor.tensor, extents, factor.map),
                        llvm::to_vector(llvm::seq<std::int64_t>(p.shape.size(), extents.size())));
}

}  // namespace

std::optional<std::int64_t> short_magnitude(Value tensor) {
  const Range range = ir::element_of(tensor).isSignlessInteger(32) ? range_of(tensor, 0) : Range();
  return range.is_short() ? std::optional(std::max(-range.low, range.high)) : std::nullopt;
}

Product packed(ir::TensorBuilder& builder, Product product, int count) {
  const int bits = 32 / count;
  const ir::Size terms =
      std::exchange(product.summed.back(), ceil_div(product.summed.back(), count));
  for (Factor* factor : {&product.a, &product.b}) {
    const unsigned axis = product.term_axis(*factor);
    const IndexExpr own = IndexExpr::variable(axis);
    // The sum may not cover the whole axis, and what lies beyond it must not count.
    const Value x = builder.reindex_axis(factor->tensor, axis, terms, own);
    for (const int place : llvm::seq(count)) {
      Value part = builder.reindex_axis(x, axis, product.summed.back(), (own * count) + place,
                                        builder.number(0, x));
      if (place + 1 < count)
        part = builder.apply<ir::AndOp>(part, builder.number((1 << bits) - 1, x));
      if (place > 0) part = builder.apply<ir::ShiftLeftOp>(part, builder.number(place * bits, x));
      factor->tensor = place > 0 ? builder.apply<ir::OrOp>(factor->tensor, part) : part;
    }
  }
  return product;
}

bool has_bytes(const Product& product) {
  return as_bytes(product.a.tensor) && as_bytes(product.b.tensor);
}

// With u = a + p and s = b + q, the sum of u s exceeds that of a b by those of p b and q u.
Value shift_into_bytes(ir::TensorBuilder& builder, Product& product, bool all_signed) {
  Value excess;
  for (const auto [own, other] :
       {std::pair(&product.a, &product.b), std::pair(&product.b, &product.a)}) {
    const Value shift =
        shift_of(builder, own->tensor, /*to_signed=*/all_signed || own == &product.b);
    if (!shift) continue;
    own->tensor = builder.apply<ir::AddOp>(own->tensor, shift);
    const Value part = builder.apply<ir::MulOp>(sum_of_terms(builder, product, *other), shift);
    excess = excess ? builder.apply<ir::AddOp>(excess, part) : part;
  }
  return excess;
}

}  // namespace braze::passes
