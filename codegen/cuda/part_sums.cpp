#include "codegen/cuda/part_sums.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "codegen/cuda/memory_access.h"

namespace braze::codegen::cuda {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// The threads are a square of 16 by 16, and each takes every 16th row and column. So neighbours
/// read neighbouring columns, and share their rows.
class ScalarSums final : public PartSums {
 public:
  ScalarSums(LaneBuilder& builder, const ProductPlan& plan, mlir::Type element,
             const IndexExpr& thread)
      : builder_(builder), plan_(plan), chunk_(mlir::VectorType::get(plan.chunk_terms, element)) {
    constexpr std::int64_t side = 16;
    static_assert(side * side == product_threads);
    for (std::int64_t row = 0; row < plan.height; row += side)
      rows.push_back(floor_div(thread, side) + row);
    for (std::int64_t column = 0; column < plan.width; column += side)
      columns.push_back(mod(thread, side) + column);
  }

  Values add_step(const Iteration& iteration, const Slot& slot, Values sums) override {
    for (const std::int64_t chunk : llvm::seq(chunks_in_a_step)) {
      const auto terms_of = [&](const IndexExpr& line) {
        const Value all = LLVM::LoadOp::create(
            builder_, chunk_, slot.address_of(builder_, iteration, line, chunk), abi::vector_bytes);
        return llvm::map_to_vector<4>(llvm::seq(plan_.chunk_terms), [&](std::int64_t term) {
          return lane_of(builder_, all, term);
        });
      };
      const auto a = llvm::map_to_vector<8>(rows, terms_of);
      for (const auto [j, column] : llvm::enumerate(columns)) {
        for (const auto [term, b] : llvm::enumerate(terms_of(column + plan_.height))) {
          for (const std::size_t i : llvm::seq(rows.size())) {
            Value& sum = sums[(i * columns.size()) + j];
            sum = LLVM::FMAOp::create(builder_, a[i][term], b, sum);
          }
        }
      }
    }
    builder_.tag("thread_tiles");
    return sums;
  }

 private:
  LaneBuilder& builder_;
  const ProductPlan& plan_;
  mlir::VectorType chunk_;
};

/// The warps are a grid of 2 by 4. Each covers its share with `mma.sync`, which multiplies 16 rows
/// by 8 columns over two chunks. Whatever the terms are, a register has four bytes of one line.
class MatrixSums final : public PartSums {
 public:
  MatrixSums(LaneBuilder& builder, const ProductPlan& plan, mlir::Type element, const Chip& chip,
             const IndexExpr& thread)
      : builder_(builder),
        plan_(plan),
        element_(element),
        takes_one_chunk_(!chip.has_wide_tensor_cores()),
        lane_(mod(thread, abi::warp_size)),
        first_row_(floor_div(thread, 4 * abi::warp_size) * (plan.height / 2)),
        first_column_(mod(floor_div(thread, abi::warp_size), 4) * (plan.width / 4)) {
    static_assert(2 * 4 * abi::warp_size == product_threads);
    for (std::int64_t row = 0; row < plan.height / 2; row += 8)
      rows.push_back(first_row_ + floor_div(lane_, 4) + row);
    for (std::int64_t column = 0; column < plan.width / 4; column += 8) {
      for (const int second : {0, 1})
        columns.push_back(first_column_ + (mod(lane_, 4) * 2) + (column + second));
    }
  }

  Values add_step(const Iteration& iteration, const Slot& slot, Values sums) override {
    for (std::int64_t chunk = 0; chunk < chunks_in_a_step; chunk += 2) {
      // The registers have lines 0 to 7 and 8 to 15 of the first chunk, and then of the second.
      const auto load = [&](const IndexExpr& first_line) {
        const Value address = slot.address_of(builder_, iteration, first_line + mod(lane_, 16),
                                              floor_div(lane_, 16) + chunk);
        return call("llvm.nvvm.ldmatrix.sync.aligned.m8n8.x4.b16", builder_.getI32Type(),
                    {address});
      };
      llvm::SmallVector<Values> b;
      for (std::int64_t column = 0; column < plan_.width / 4; column += 16) {
        const Values both = load(first_column_ + (plan_.height + column));
        b.append({{both[0], both[2]}, {both[1], both[3]}});
      }
      for (const std::size_t i : llvm::seq(rows.size() / 2)) {
        const Values a = load(first_row_ + static_cast<std::int64_t>(16 * i));
        for (const std::size_t j : llvm::seq(b.size())) {
          Value* upper = &sums[(2 * i * columns.size()) + (2 * j)];
          Value* lower = upper + columns.size();
          const Values next = multiply(a, b[j], {upper[0], upper[1], lower[0], lower[1]});
          std::tie(upper[0], upper[1], lower[0], lower[1]) =
              std::tuple(next[0], next[1], next[2], next[3]);
        }
      }
    }
    builder_.tag("tensor_cores");
    return sums;
  }

 private:
  Values multiply(const Values& a, const Values& b, const Values& sums) {
    if (takes_one_chunk_) {
      const char* name = "m16n8k8.row.col.f32.f32";
      return mma(name, {a[2], a[3], b[1]}, mma(name, {a[0], a[1], b[0]}, sums));
    }
    return mma(element_.isF16()    ? "m16n8k16.row.col.f32.f32"
               : element_.isBF16() ? "m16n8k16.row.col.bf16"
                                   : "m16n8k32.row.col.s8",
               {a[0], a[1], a[2], a[3], b[0], b[1]}, sums);
  }

  Values mma(const std::string& name, Values operands, const Values& sums) {
    // LLVM has only these registers as pairs of floats.
    for (Value& word : operands) {
      if (element_.isF16())
        word = LLVM::BitcastOp::create(builder_, mlir::VectorType::get(2, builder_.getF16Type()),
                                       word);
    }
    operands.append(sums);
    return call("llvm.nvvm.mma." + name, sums.front().getType(), operands);
  }

  /// Each of these instructions gives four registers.
  Values call(const std::string& intrinsic, mlir::Type word, const Values& operands) {
    const auto type =
        LLVM::LLVMStructType::getLiteral(builder_.getContext(), {word, word, word, word});
    const Value all =
        LLVM::CallIntrinsicOp::create(builder_, type, builder_.getStringAttr(intrinsic), operands)
            .getResult(0);
    return llvm::map_to_vector<2>(llvm::seq<std::int64_t>(4), [&](std::int64_t position) -> Value {
      return LLVM::ExtractValueOp::create(builder_, all, position);
    });
  }

  LaneBuilder& builder_;
  const ProductPlan& plan_;
  mlir::Type element_;
  bool takes_one_chunk_;
  IndexExpr lane_;
  IndexExpr first_row_;
  IndexExpr first_column_;
};

}  // namespace

Value Slot::address_of(LaneBuilder& builder, const Iteration& iteration, const IndexExpr& line,
                       const IndexExpr& chunk) const {
  const IndexExpr rotated = mod(chunk + floor_div(line, 2), chunks_in_a_step);
  const IndexExpr offset =
      iteration.domain().simplify(((line * chunks_in_a_step) + rotated) * abi::vector_bytes);
  // The constant comes last, where it becomes part of the instruction.
  Value address = start;
  for (const IndexExpr& part : {offset - offset.constant_term(), IndexExpr(offset.constant_term())})
    address = LLVM::GEPOp::create(builder, address.getType(), builder.getI8Type(), address,
                                  iteration.emit(builder, part));
  return address;
}

std::unique_ptr<PartSums> PartSums::make(LaneBuilder& builder, const ProductPlan& plan,
                                         ir::Contraction contraction, const Chip& chip,
                                         const IndexExpr& thread) {
  const mlir::Type element = contraction.a.getType();
  if (plan.uses_tensor_cores)
    return std::make_unique<MatrixSums>(builder, plan, element, chip, thread);
  return std::make_unique<ScalarSums>(builder, plan, register_type(element, builder.getContext()),
                                      thread);
}

}  // namespace braze::codegen::cuda
