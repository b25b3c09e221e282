#include "passes/weights/weight_facts.h"

#include <bit>
#include <cmath>

#include "ir/dialect/tensors.h"
#include "ir/dialect/weights.h"

namespace braze::passes {
namespace {

using Bounds = WeightFacts::Bounds;

/// The most operations between a tensor and the constants that bound it.
constexpr int deepest_formula = 8;

template <class T>
llvm::ArrayRef<T> elements_of(llvm::ArrayRef<char> bytes) {
  return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
}

template <class T>
std::optional<Bounds> bounds_of(llvm::ArrayRef<T> values) {
  if (values.empty() || !llvm::all_of(values, [](T x) { return std::isfinite(x); }))
    return std::nullopt;
  const auto [low, high] = std::ranges::minmax(values);
  return Bounds{low, high};
}

// These take the bits of an `f32`.
bool fits_bf16(std::uint32_t bits) { return bits << 16 == 0; }
/// A finite `f16` has 11 significant bits, is less than 2^16, and is a multiple of 2^-24.
bool fits_f16(std::uint32_t bits) {
  const int exponent = static_cast<int>((bits >> 23) & 0xFF) - 127;
  const int unused = 13 + std::max(-14 - exponent, 0);
  return bits << 1 == 0 || (exponent >= -24 && exponent < 16 && std::countr_zero(bits) >= unused);
}

/// It stops only between blocks, so that the loop over a block can be vectorised.
template <class Test>
bool all_fit(llvm::ArrayRef<std::uint32_t> words, Test fits) {
  constexpr std::size_t block = 1024;
  unsigned misfits = words.empty() ? 1 : 0;
  for (; misfits == 0 && !words.empty(); words = words.drop_front(std::min(block, words.size()))) {
    for (const std::uint32_t word : words.take_front(block)) misfits += fits(word) ? 0 : 1;
  }
  return misfits == 0;
}

/// Each of these is monotonic in each operand, so its extremes are at the corners.
std::optional<double> apply(mlir::Operation* op, double a, double b) {
  if (llvm::isa<ir::ReindexOp>(op) && op->getNumOperands() == 1) return a;
  if (llvm::isa<ir::NegOp>(op)) return -a;
  if (llvm::isa<ir::SqrtOp>(op)) return std::sqrt(a);
  if (llvm::isa<ir::RsqrtOp>(op)) return 1 / std::sqrt(a);
  if (llvm::isa<ir::AddOp>(op)) return a + b;
  if (llvm::isa<ir::SubOp>(op)) return a - b;
  if (llvm::isa<ir::MulOp>(op)) return a * b;
  if (llvm::isa<ir::DivOp>(op)) return a / b;
  return std::nullopt;
}

}  // namespace

llvm::ArrayRef<char> WeightFacts::bytes_of(ir::ConstantOp constant) const {
  if (const auto name = ir::weight_name(constant))
    return contents_ ? contents_(*name) : llvm::ArrayRef<char>();
  return llvm::cast<mlir::DenseElementsAttr>(constant.getValue()).getRawData();
}

std::optional<Bounds> WeightFacts::bounds_of_constant(ir::ConstantOp constant) {
  const auto scan = [&] {
    return ir::element_of(constant).isF32() ? bounds_of(elements_of<float>(bytes_of(constant)))
                                            : bounds_of(elements_of<double>(bytes_of(constant)));
  };
  const auto name = ir::weight_name(constant);
  if (!name) return scan();
  const auto [entry, is_new] = bounds_.try_emplace(*name);
  if (is_new) entry->second = scan();
  return entry->second;
}

std::optional<Bounds> WeightFacts::bounds(mlir::Value tensor, int depth) {
  const mlir::Type element = ir::element_of(tensor);
  mlir::Operation* op = tensor.getDefiningOp();
  if (!element.isF32() && !element.isF64()) return std::nullopt;
  if (auto constant = llvm::dyn_cast<ir::ConstantOp>(op)) return bounds_of_constant(constant);
  if (depth == deepest_formula || !apply(op, 1, 1)) return std::nullopt;

  const auto a = bounds(op->getOperand(0), depth + 1);
  const auto b = op->getNumOperands() > 1 ? bounds(op->getOperand(1), depth + 1) : a;
  if (!a || !b || (llvm::isa<ir::DivOp>(op) && b->low <= 0 && b->high >= 0)) return std::nullopt;
  std::array corners = {*apply(op, a->low, b->low), *apply(op, a->low, b->high),
                        *apply(op, a->high, b->low), *apply(op, a->high, b->high)};
  // A margin for rounding keeps these inside the range of `f32`.
  const auto is_safe = [](double x) { return std::abs(x) < std::numeric_limits<float>::max() / 2; };
  if (!llvm::all_of(corners, is_safe)) return std::nullopt;
  // These round as the elements do, or a divisor that rounds to zero would seem safe.
  if (element.isF32()) {
    for (double& corner : corners) corner = static_cast<float>(corner);
  }
  return bounds_of<double>(corners);
}

mlir::Type WeightFacts::narrowest_type(mlir::Value tensor) {
  const mlir::Type own = ir::element_of(tensor);
  if (!own.isF32()) return own;
  for (auto view = tensor.getDefiningOp<ir::ReindexOp>(); view && !view.getFill();
       view = tensor.getDefiningOp<ir::ReindexOp>())
    tensor = view.getSource();
  if (auto cast = tensor.getDefiningOp<ir::CastOp>())
    return ir::is_half(ir::element_of(cast.getX())) ? ir::element_of(cast.getX()) : own;

  // Many files hold, as `f32`, weights that were trained in a half type.
  auto constant = tensor.getDefiningOp<ir::ConstantOp>();
  const auto name = constant ? ir::weight_name(constant) : std::nullopt;
  if (!name) return own;
  mlir::Type& type = narrowest_[*name];
  if (type) return type;
  const auto words = elements_of<std::uint32_t>(bytes_of(constant));
  if (all_fit(words, fits_bf16)) return type = mlir::BFloat16Type::get(own.getContext());
  return type = all_fit(words, fits_f16) ? mlir::Float16Type::get(own.getContext()) : own;
}

}  // namespace braze::passes
