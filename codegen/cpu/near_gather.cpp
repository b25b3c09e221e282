#include "codegen/cpu/near_gather.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>
#include <mlir/IR/TypeUtilities.h>

#include <bit>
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

Value is_at_least(VectorBuilder& builder, Value places, std::int64_t bound) {
  return arith::CmpIOp::create(builder, arith::CmpIPredicate::sge, places,
                               builder.spread(builder.integer(bound, 32), width_of(places)));
}

/// The elements at `places` in the registers of a `window`, as `i32`s.
Value pick(VectorBuilder& builder, const Values& window, Value places) {
  Value picked = permute(builder, window.front(), places);
  for (const std::int64_t i : llvm::seq<std::int64_t>(1, std::ssize(window))) {
    picked = builder.select(is_at_least(builder, places, i * width_of(places)),
                            permute(builder, window[i], places), picked);
  }
  return picked;
}

/// One vector of `width` from the `words` that were picked, with the elements of `run`.
Value as_elements(VectorBuilder& builder, const Values& words, std::int64_t width, Value run) {
  const Value all = builder.concatenate(words, width);
  const auto type = mlir::VectorType::get(width, mlir::getElementTypeOrSelf(run));
  return type.getElementTypeBitWidth() < 32 ? builder.createOrFold<arith::TruncIOp>(type, all)
                                            : builder.createOrFold<arith::BitcastOp>(type, all);
}

/// A byte picks from a table by an element's value, and so is rarely near its neighbours.
bool is_a_byte(Value index) {
  auto widened = index.getDefiningOp<arith::ExtUIOp>();
  return widened && mlir::getElementTypeOrSelf(widened.getIn()).isInteger(8);
}

}  // namespace

std::optional<Window> window_for(const Target& target, Value offsets, double step) {
  if (is_a_byte(offsets)) return std::nullopt;
  const std::int64_t width = width_of(offsets);
  const std::int64_t lanes = std::min({target.permuted_lanes, target.register_bytes / 4, width});
  if (lanes < 8 || width % lanes != 0) return std::nullopt;
  const auto count = static_cast<double>(lanes);
  const double registers = std::ceil((std::ceil(step * (count - 1)) + 1) / count);
  if (registers > most_window_registers) return std::nullopt;
  return Window{lanes, static_cast<std::int64_t>(registers)};
}

std::optional<Window> window_for_row(const Target& target, const ir::Size& extent,
                                     std::int64_t width) {
  const std::int64_t lanes = std::min(
      {target.permuted_lanes, target.register_bytes / 4, std::int64_t{width > 8 ? 16 : 8}});
  // Without masks, each further register also takes a blend.
  const std::int64_t most = target.has_mask_registers ? 4 : 2;
  const std::int64_t length = extent.as_constant().value_or(0);
  if (lanes < 8 || width < 4 || length < 2 || length > most * lanes) return std::nullopt;
  return Window{lanes, llvm::divideCeilSigned(length, lanes)};
}

Value gather_from_row(VectorBuilder& builder, Window window, Value offsets, std::int64_t extent,
                      LoadRun load_run) {
  // The last piece ends with the row, and so has its elements at later places.
  const std::int64_t piece =
      std::min<std::int64_t>(window.lanes, std::bit_floor(std::uint64_t(extent)));
  const std::int64_t last = (extent - 1) / piece * piece;
  const std::int64_t width = width_of(offsets);
  const Value moved = arith::AddIOp::create(
      builder, offsets, builder.spread(builder.integer(last + piece - extent, 32), width));
  const Value places = builder.select(is_at_least(builder, offsets, last), moved, offsets);
  Values words;
  Values row;
  for (std::int64_t lane = 0; lane < width; lane += window.lanes) {
    row.clear();
    for (std::int64_t first = 0; first <= last; first += piece)
      row.push_back(load_run(piece, lane, builder.integer(std::min(first, extent - piece))));
    if (piece < window.lanes) row = {builder.concatenate(row, window.lanes)};
    words.push_back(pick(builder, row, builder.slice(places, lane, window.lanes)));
  }
  return as_elements(builder, words, width, row.front());
}

Value gather_near(VectorBuilder& builder, Window window, Value offsets, const ir::Size& extent,
                  LoadRun load_run, llvm::function_ref<Value()> gather) {
  const auto [lanes, registers] = window;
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
    Values words;
    Values runs;
    for (const auto [part, start, place] : llvm::enumerate(starts, places)) {
      runs.clear();
      for (const std::int64_t i : llvm::seq(window.registers)) {
        const Value offset = builder.createOrFold<arith::AddIOp>(builder.resize(start, 64),
                                                                 builder.integer(i * window.lanes));
        runs.push_back(
            load_run(window.lanes, static_cast<std::int64_t>(part) * window.lanes, offset));
      }
      words.push_back(pick(builder, runs, place));
    }
    return as_elements(builder, words, width, runs.front());
  };
  const Value is_far = builder.any_lane(
      arith::CmpIOp::create(builder, arith::CmpIPredicate::uge, furthest,
                            builder.spread(builder.integer(lanes * registers, 32), lanes)));
  const Value result = builder.branch(is_far, gather, shuffle_windows);
  builder.tag("near_gather");
  return result;
}

}  // namespace braze::codegen::cpu
