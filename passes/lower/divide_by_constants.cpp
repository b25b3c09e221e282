// Divides an `f32` by a constant without the divider, where every quotient keeps its bits. The
// reciprocal is taken in two parts, and the target's `fma` must round once.
//
//   %y = braze.div %x, %divisor   =>    %0 = braze.mul %x, %tail
//                                       %y = braze.fma %x, %head, %0
//
// The first product underflows for a tiny dividend. So either the dividend cannot be tiny, as a
// pixel cannot, or the quotient is only rounded to a whole number, as quantising does.

#include <llvm/ADT/APInt.h>

#include <bit>
#include <cmath>

#include "ir/dialect/tensor_builder.h"
#include "passes/graph_pass.h"
#include "passes/lower/known_numbers.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

using mlir::Value;

/// With these, no product that matters underflows.
constexpr double grain = 0x1p-30;
constexpr int greatest_exponent_of_a_divisor = 40;
/// The search for the sources of a dividend ends after this many operations.
constexpr int longest_search = 6;

/// Whether every finite element of `x` is a multiple of `grain`.
bool is_coarse(Value x, int steps = longest_search) {
  if (const std::optional<double> number = number_in(x)) return std::fmod(*number, grain) == 0;
  mlir::Operation* op = x.getDefiningOp();
  if (auto cast = llvm::dyn_cast<ir::CastOp>(op))
    return ir::element_of(cast.getX()).isInteger() || ir::element_of(cast.getX()).isF16();
  return steps > 0 && llvm::isa<ir::ReindexOp, ir::AddOp, ir::SubOp>(op) &&
         llvm::all_of(op->getOperands(), [&](Value part) { return is_coarse(part, steps - 1); });
}

/// The significands whose quotients lie so near a tie that the error of a reciprocal in two parts,
/// at most 2^-45, could round them the wrong way.
///
/// With `x` and `d` as integers of 24 bits, a tie is `m / 2^shift` for an odd `m` of 25 bits. So
/// `m d - x 2^shift` is a small number, and each value of that fixes the low bits of `m`.
llvm::SmallVector<float, 0> hard_dividends(float divisor) {
  constexpr int digits = std::numeric_limits<float>::digits;
  constexpr std::int64_t widest_gap = 16;
  const auto d =
      static_cast<std::int64_t>(std::ldexp(std::abs(divisor), digits - 1 - std::ilogb(divisor)));
  const int zeros = std::countr_zero(static_cast<std::uint64_t>(d));
  const auto inverse = static_cast<std::int64_t>(
      llvm::APInt(digits + 1, d >> zeros).multiplicativeInverse().getZExtValue());
  llvm::SmallVector<float, 0> dividends;
  for (const int shift : {digits, digits + 1}) {
    const std::int64_t period = std::int64_t{1} << (shift - zeros);
    for (const std::int64_t gap : llvm::seq_inclusive(-widest_gap, widest_gap)) {
      // No quotient is a tie itself.
      if (gap == 0 || gap % (1 << zeros) != 0) continue;
      for (std::int64_t m = ((gap >> zeros) * inverse) & (period - 1); m < 2 << digits; m += period)
        dividends.push_back(static_cast<float>(((m * d) - gap) >> shift));
    }
  }
  return dividends;
}

/// Both parts have the divisor's sign, so that zeros and infinities come out right.
struct Reciprocal {
  float head;
  float tail;
};

/// About one divisor in thirty has none. Nor has a power of two, for which LLVM needs no help.
std::optional<Reciprocal> reciprocal_of(float divisor) {
  if (!std::isnormal(divisor) || std::abs(std::ilogb(divisor)) > greatest_exponent_of_a_divisor)
    return std::nullopt;
  const double exact = 1.0 / divisor;
  auto head = static_cast<float>(exact);
  if (head == exact) return std::nullopt;
  if (std::abs(head) > std::abs(exact)) head = std::nextafter(head, 0.0F);
  const auto nearest = static_cast<float>(exact - head);
  const auto hard = hard_dividends(divisor);
  for (const float tail : {nearest, std::nextafter(nearest, 0.0F), std::nextafter(nearest, head)}) {
    if (llvm::all_of(hard, [&](float x) { return std::fma(x, head, x * tail) == x / divisor; }))
      return Reciprocal{.head = head, .tail = tail};
  }
  return std::nullopt;
}

void divide_by_constants(ir::GraphOp graph) {
  for (ir::DivOp division : llvm::make_early_inc_range(graph.getOps<ir::DivOp>())) {
    const Value x = division.getA();
    const std::optional<double> divisor = number_in(division.getB());
    if (!divisor || !ir::element_of(x).isF32() ||
        !(is_coarse(x) || llvm::all_of(division->getUsers(), llvm::IsaPred<ir::RoundOp>)))
      continue;
    const std::optional<Reciprocal> reciprocal = reciprocal_of(static_cast<float>(*divisor));
    if (!reciprocal) continue;
    ir::TensorBuilder builder(division.getLoc(), division);
    const Value rest = builder.apply<ir::MulOp>(x, builder.number(reciprocal->tail, x));
    const Value quotient = builder.apply<ir::FmaOp>(x, builder.number(reciprocal->head, x), rest);
    division.replaceAllUsesWith(builder.broadcast(quotient, ir::shape_of(division)));
    division.erase();
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_divide_by_constants() {
  return make_graph_pass("braze-divide-by-constants",
                         "Multiply by a reciprocal where that is exact", divide_by_constants);
}

}  // namespace braze::passes
