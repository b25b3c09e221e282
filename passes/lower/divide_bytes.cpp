// Divides pixels, or any other bytes that have become `f32`, by a constant without the divider. The
// reciprocal is taken in two parts, and all 256 quotients are checked to keep their bits.
//
//   %x = braze.cast %bytes              %x = braze.cast %bytes
//   %y = braze.div %x, %divisor   =>    %0 = braze.mul %x, %tail
//                                       %y = braze.fma %x, %head, %0

#include <bit>
#include <cmath>

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/known_numbers.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// The search for a cast ends after this many operations.
constexpr int longest_search = 8;
/// The product of the head with a byte and a half is then exact, and so needs no fused addition.
constexpr int bits_in_the_head = 14;

/// The values that `x` can have, if it is bytes that were cast, moved and shifted by constants.
/// Otherwise empty.
llvm::SmallVector<float, 0> values_of(Value x, int steps = longest_search) {
  if (steps == 0) return {};
  if (auto cast = x.getDefiningOp<ir::CastOp>(); cast && ir::element_of(cast.getX()).isInteger(8)) {
    const int least = ir::element_of(cast.getX()).isUnsignedInteger() ? 0 : INT8_MIN;
    return llvm::to_vector_of<float, 0>(llvm::seq(least, least + UINT8_MAX + 1));
  }
  if (auto view = x.getDefiningOp<ir::ReindexOp>(); view && !view.getFill())
    return values_of(view.getSource(), steps - 1);
  auto difference = x.getDefiningOp<ir::SubOp>();
  const std::optional<double> shift = difference ? number_in(difference.getB()) : std::nullopt;
  if (!shift) return {};
  auto values = values_of(difference.getA(), steps - 1);
  for (float& value : values) value -= static_cast<float>(*shift);
  return values;
}

struct Reciprocal {
  explicit Reciprocal(double divisor) {
    const double unit = std::ldexp(1, std::ilogb(1 / divisor) + 1 - bits_in_the_head);
    head = static_cast<float>(std::trunc(1 / divisor / unit) * unit);
    tail = static_cast<float>((1 / divisor) - head);
  }

  /// Whether multiplying `x` gives the bits of `quotient`, on a target with or without an `fma`.
  bool gives(float x, float quotient) const {
    const float first = x * head;
    const float rest = x * tail;
    const auto bits = std::bit_cast<std::uint32_t>(quotient);
    return std::bit_cast<std::uint32_t>(first + rest) == bits &&
           std::bit_cast<std::uint32_t>(std::fma(x, head, rest)) == bits;
  }

  float head;
  float tail;
};

void divide_bytes(ir::GraphOp graph) {
  for (ir::DivOp division : llvm::make_early_inc_range(graph.getOps<ir::DivOp>())) {
    const Value x = division.getA();
    const auto divisor = static_cast<float>(number_in(division.getB()).value_or(0));
    if (!ir::element_of(x).isF32() || !std::isnormal(divisor)) continue;
    const Reciprocal reciprocal(divisor);
    const auto values = values_of(x);
    // LLVM multiplies by a reciprocal that is exact.
    if (values.empty() || reciprocal.tail == 0 ||
        !llvm::all_of(values, [&](float v) { return reciprocal.gives(v, v / divisor); }))
      continue;
    ir::TensorBuilder builder(division.getLoc(), division);
    const Value rest = builder.apply<ir::MulOp>(x, builder.number(reciprocal.tail, x));
    const Value quotient = builder.apply<ir::FmaOp>(x, builder.number(reciprocal.head, x), rest);
    division.replaceAllUsesWith(builder.broadcast(quotient, ir::shape_of(division)));
    division.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_divide_bytes() {
  return make_graph_pass("braze-divide-bytes", "Multiply bytes by a reciprocal where that is exact",
                         divide_bytes);
}

}  // namespace braze::passes
