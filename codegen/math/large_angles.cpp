#include "codegen/math/large_angles.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include "codegen/math/exact.h"
#include "codegen/math/numerics.h"

namespace braze::codegen::math {
namespace {

namespace coefficients = ir::coefficients;
namespace LLVM = mlir::LLVM;

/// The name of each function is this, and then the type of its argument.
constexpr llvm::StringLiteral name_prefix = "reduce_large_angle_";

/// `digits[place]` in every lane. `place` is a scalar.
Lanes digit_at(llvm::ArrayRef<double> digits, const Lanes& place, const Lanes& model) {
  mlir::ImplicitLocOpBuilder& builder = model.builder();
  const auto type = mlir::VectorType::get({std::ssize(digits)}, builder.getF64Type());
  const mlir::Value all =
      mlir::arith::ConstantOp::create(builder, mlir::DenseElementsAttr::get(type, digits));
  const mlir::Value index =
      mlir::arith::IndexCastOp::create(builder, builder.getIndexType(), place.value());
  const mlir::Value digit = mlir::vector::ExtractOp::create(builder, all, index);
  if (digit.getType() == model.value().getType()) return model.with(digit);
  return model.with(mlir::vector::BroadcastOp::create(builder, model.value().getType(), digit));
}

/// An angle of `quarters / 4 + rest` turns.
struct Angle {
  Lanes quarters;
  Pair rest;

  /// Adds any exact number of turns, and leaves `rest` within an eighth.
  void add(const Lanes& turns) {
    const Pair sum = exact_sum(rest.head, turns - round_to_even(turns));
    const Lanes carry = round_to_even(sum.head * 4);
    quarters = quarters + carry;
    rest = {.head = fma(carry, -0.25, sum.head), .tail = rest.tail + sum.tail};
  }
};

/// After Payne and Hanek: a long multiplication by 1 / (2 pi) in `f64`, whose partial products are
/// exact and lose their whole turns at once.
std::pair<Lanes, Lanes> reduce(const Lanes& x) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const bool narrow = x.width() == 32;
  const llvm::ArrayRef<double> digits =
      llvm::ArrayRef(coefficients::turns_per_radian).take_front(narrow ? 9 : 50);
  const Lanes wide = x.to(builder.getF64Type());
  const Lanes zero = splat(0, wide);
  const Lanes first =
      x.with(mlir::arith::ConstantIntOp::create(builder, 0, 32), builder.getI32Type());

  const auto total = iterate({zero, zero, zero, wide, first}, [&](llvm::ArrayRef<Lanes> state) {
    Angle angle{.quarters = state[0], .rest = {.head = state[1], .tail = state[2]}};
    const Lanes scaled = state[3] * 0x1p-24;
    const Lanes digit = digit_at(digits, state[4], wide);
    if (narrow) {
      angle.add(scaled * digit);
    } else {
      const Lanes head = clear_low_bits(scaled, 27);
      angle.add(head * digit);
      angle.add((scaled - head) * digit);
    }
    const Lanes next = state[4] + 1;
    return LoopStep{.state = {angle.quarters, angle.rest.head, angle.rest.tail, scaled, next},
                    .unfinished = next < digits.size()};
  });
  const double turn = 4 * coefficients::half_pi_f64[0];
  const Lanes r =
      fma(total[1], turn, fma(total[1], 4 * coefficients::half_pi_f64[1], total[2] * turn));
  return {total[0].to(x.element()), r.to(x.element())};
}

}  // namespace

std::pair<Lanes, Lanes> reduce_large_angle(const Lanes& x) {
  mlir::ImplicitLocOpBuilder& builder = x.builder();
  const mlir::Type type = x.value().getType();
  const auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  const std::string lanes = vector ? llvm::formatv("v{0}", vector.getNumElements()).str() : "";
  const std::string name = llvm::formatv("{0}{1}f{2}", name_prefix, lanes, x.width());
  const mlir::Type pair = LLVM::LLVMStructType::getLiteral(builder.getContext(), {type, type});
  const mlir::Value both = LLVM::CallOp::create(builder, pair, name, x.value()).getResult();
  const auto part = [&](std::int64_t i) {
    return x.with(LLVM::ExtractValueOp::create(builder, both, i));
  };
  return {part(0), part(1)};
}

void define_angle_reductions(mlir::ModuleOp module, const Arithmetic& arithmetic) {
  llvm::MapVector<llvm::StringRef, LLVM::CallOp> first_calls;
  module.walk([&](LLVM::CallOp call) {
    const llvm::StringRef name = call.getCallee().value_or("");
    if (name.starts_with(name_prefix)) first_calls.insert({name, call});
  });

  mlir::ImplicitLocOpBuilder builder(module.getLoc(), module.getContext());
  for (auto [name, call] : first_calls) {
    builder.setInsertionPointToEnd(module.getBody());
    auto function = LLVM::LLVMFuncOp::create(builder, name, call.getCalleeFunctionType(),
                                             LLVM::Linkage::Internal);
    function.setNoUnwind(true);
    // `cold` keeps the callers' spills off their usual path. It would also move the function out of
    // `.text`, unless the section is given.
    function.setPassthroughAttr(builder.getStrArrayAttr({"cold"}));
    function.setSection(".text");
    builder.setInsertionPointToStart(function.addEntryBlock(builder));

    const mlir::Value x = function.getArgument(0);
    const auto [count, rest] =
        reduce(Lanes({&builder, arithmetic}, x, mlir::getElementTypeOrSelf(x)));
    mlir::Value both = LLVM::PoisonOp::create(builder, call.getResult().getType());
    both = LLVM::InsertValueOp::create(builder, both, count.value(),
                                       builder.getDenseI64ArrayAttr({0}));
    both =
        LLVM::InsertValueOp::create(builder, both, rest.value(), builder.getDenseI64ArrayAttr({1}));
    LLVM::ReturnOp::create(builder, both);
  }
}

}  // namespace braze::codegen::math
