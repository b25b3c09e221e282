#include "codegen/cpu/near_gather.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include <cmath>

namespace braze::codegen::cpu {
namespace {

using mlir::Value;
namespace arith = mlir::arith;

/// With a window of more registers than this, a gather instruction is as fast.
constexpr double most_window_registers = 4;

/// The lanes of the register `run` at the low bits of `places`.
Value permute(VectorBuilder& builder, Value run, Value places) {
  const mlir::Type words = places.getType();
  run = llvm::cast<mlir::VectorType>(run.getType()).getElementTypeBitWidth() < 32
            ? builder.createOrFold<arith::ExtUIOp>(words, run)
            : builder.createOrFold<arith::BitcastOp>(words, run);
  if (width_of(run) == 16)
    return builder.intrinsic("llvm.x86.avx512.permvar.si.512", words, {run, places});
  // A Zen 3 takes half as long again over this shuffle if LLVM folds the load into it.
  return builder.intrinsic("llvm.x86.avx2.permd", words, {builder.fence(run), places});
}

/// A byte picks from a table by an element's value, and so is rarely near its neighbours.
bool is_a_byte(Value index) {
  auto widened = index.getDefiningOp<arith::ExtUIOp>();
  return widened && mlir::getElementTypeOrSelf(widened.getIn()).isInteger(8);
}

}  // namespace

std::optional<Window> window_for(const Target& target, Value offsets, double step) {
  if (!mlir::getElementTypeOrSelf(offsets).isInteger(32) || is_a_byte(offsets)) return std::nullopt;
  const std::int64_t width = width_of(offsets);
  const std::int64_t lanes = std::min({target.permuted_lanes, target.register_bytes / 4, width});
  if (lanes < 8 || width % lanes != 0) return std::nullopt;
  const auto count = static_cast<double>(lanes);
  const double registers = std::ceil((std::ceil(step * (count - 1)) + 1) / count);
  if (registers > most_window_registers) return std::nullopt;
  return Window{lanes, static_cast<std::int64_t>(registers)};
}

Value gather_near(VectorBuilder& builder, Window window, Value offsets, const ir::Size& extent,
                  LoadRun load_run, llvm::function_ref<Value()> gather) {
  const auto [lanes, registers] = window;
  const auto is_at_least = [&](Value places, std::int64_t bound, arith::CmpIPredicate order) {
    return arith::CmpIOp::create(builder, order, places,
                                 builder.spread(builder.integer(bound, 32), window.lanes));
  };
  const std::int64_t width = width_of(offsets);
  const Value last_start = builder.size(extent - (lanes * registers), 32);
  Values starts;
  Values places;
  Value furthest;
  for (std::int64_t lane = 0; lane < width; lane += lanes) {
    const Value first = mlir::vector::ExtractOp::create(builder, offsets, lane);
    starts.push_back(arith::MinSIOp::create(builder, first, last_start));
    places.push_back(arith::SubIOp::create(builder, builder.slice(offsets, lane, lanes),
                                           builder.spread(starts.back(), lanes)));
    furthest = furthest ? arith::MaxUIOp::create(builder, furthest, places.back()) : places.back();
  }

  const auto shuffle_windows = [&]() -> Value {
    Values parts;
    Value run;
    for (const auto [part, start, place] : llvm::enumerate(starts, places)) {
      Value picked;
      for (const std::int64_t i : llvm::seq(window.registers)) {
        const Value offset = builder.createOrFold<arith::AddIOp>(builder.resize(start, 64),
                                                                 builder.integer(i * window.lanes));
        run = load_run(static_cast<std::int64_t>(part) * window.lanes, offset);
        const Value next = permute(builder, run, place);
        picked =
            i == 0 ? next
                   : builder.select(is_at_least(place, i * window.lanes, arith::CmpIPredicate::sge),
                                    next, picked);
      }
      parts.push_back(picked);
    }
    const Value words = builder.concatenate(parts, width);
    const auto type = mlir::VectorType::get(width, mlir::getElementTypeOrSelf(run));
    return type.getElementTypeBitWidth() < 32 ? builder.createOrFold<arith::TruncIOp>(type, words)
                                              : builder.createOrFold<arith::BitcastOp>(type, words);
  };
  const Value is_far =
      builder.any_lane(is_at_least(furthest, lanes * registers, arith::CmpIPredicate::uge));
  const Value result = builder.branch(is_far, gather, shuffle_windows);
  builder.tag("near_gather");
  return result;
}

}  // namespace braze::codegen::cpu
