#include "codegen/cuda/bulk_copy.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

using abi::BulkStep;
using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;

/// Shared memory as the blocks of a cluster see it. Each block here is a cluster of its own.
constexpr unsigned cluster_space = 7;

/// In the order of `BulkStep`. A copy's name goes on with its form and its rank.
constexpr std::array<llvm::StringLiteral, 8> intrinsics = {
    "llvm.nvvm.mbarrier.init.shared",
    "llvm.nvvm.mbarrier.arrive.expect.tx.scope.cta.space.cta",
    "llvm.nvvm.cp.async.bulk.tensor.g2s.",
    "llvm.nvvm.mbarrier.try.wait.parity.scope.cta.space.cta",
    "llvm.nvvm.fence.proxy.async.shared_cta",
    "llvm.nvvm.cp.async.bulk.tensor.s2g.",
    "llvm.nvvm.cp.async.bulk.commit.group",
    "llvm.nvvm.cp.async.bulk.wait.group.read"};

Value emit_step(LaneBuilder& builder, BulkStep step, llvm::ArrayRef<Value> operands,
                mlir::Type result = {}) {
  const auto name = builder.getStringAttr(intrinsics[static_cast<int>(step)]);
  if (result) return LLVM::CallIntrinsicOp::create(builder, result, name, operands).getResult(0);
  LLVM::CallIntrinsicOp::create(builder, name, operands);
  return {};
}

/// `unused` has the bits of each operand that follows the coordinates. They ask for features that
/// are left off.
void emit_copy(LaneBuilder& builder, BulkStep step, llvm::StringRef form, const BulkCopy& copy,
               llvm::SmallVector<Value> operands, llvm::ArrayRef<unsigned> unused) {
  operands.push_back(copy.map);
  for (const Value at : copy.origin) operands.push_back(builder.resize(at, 32));
  for (const unsigned bits : unused) operands.push_back(builder.integer(0, bits));
  LLVM::CallIntrinsicOp::create(builder,
                                builder.getStringAttr(intrinsics[static_cast<int>(step)] + form +
                                                      "." + llvm::Twine(copy.origin.size()) + "d"),
                                operands);
}

void in_first_thread(LaneBuilder& builder, Block& block, llvm::function_ref<void()> body) {
  builder.when(arith::CmpIOp::create(builder, arith::CmpIPredicate::eq, block.thread_id(),
                                     builder.integer(0, 32)),
               body);
}

}  // namespace

void declare_tensor_map(LLVM::LLVMFuncOp function, unsigned position) {
  mlir::Builder builder(function);
  const auto bytes = LLVM::LLVMArrayType::get(builder.getI8Type(), sizeof(abi::TensorMap));
  function.setArgAttr(position, LLVM::LLVMDialect::getByValAttrName(), mlir::TypeAttr::get(bytes));
  function.setArgAttr(position, LLVM::LLVMDialect::getAlignAttrName(),
                      builder.getI64IntegerAttr(alignof(abi::TensorMap)));
  function.setArgAttr(position, "nvvm.grid_constant", builder.getUnitAttr());
}

void start_bulk_load(LaneBuilder& builder, Block& block, const BulkCopy& copy, const Chip& chip) {
  const BulkPlan& plan = *copy.scratch.bulk;
  const std::int64_t bytes = llvm::product_of(plan.box.sizes) * plan.tiling.element_bytes;
  in_first_thread(builder, block, [&] {
    const Value barrier = block.shared_address(copy.scratch.barrier);
    emit_step(builder, BulkStep::init_barrier, {barrier, builder.integer(1, 32)});
    emit_step(builder, BulkStep::fence, {});
    emit_step(builder, BulkStep::expect_bytes, {barrier, builder.integer(bytes, 32)},
              builder.getI64Type());
    const Value target = block.shared_address(copy.scratch.start);
    if (chip.has_bulk_loads_to_blocks())
      return emit_copy(builder, BulkStep::load, "cta.tile", copy, {target, barrier}, {64, 1});
    const Value in_cluster = LLVM::AddrSpaceCastOp::create(
        builder, LLVM::LLVMPointerType::get(builder.getContext(), cluster_space), target);
    emit_copy(builder, BulkStep::load, "tile", copy, {in_cluster, barrier}, {16, 64, 1, 1, 32});
  });
  builder.tag("bulk_load");
}

void await_bulk_load(LaneBuilder& builder, Block& block, const BulkCopy& copy) {
  in_first_thread(builder, block, [&] {
    const Value barrier = block.shared_address(copy.scratch.barrier);
    auto loop = mlir::scf::WhileOp::create(builder, mlir::TypeRange(), mlir::ValueRange());
    const mlir::OpBuilder::InsertionGuard guard(builder);
    builder.createBlock(&loop.getBefore());
    const Value is_done = emit_step(builder, BulkStep::await_load,
                                    {barrier, builder.integer(0, 32)}, builder.getI1Type());
    mlir::scf::ConditionOp::create(builder,
                                   arith::XOrIOp::create(builder, is_done, builder.integer(1, 1)),
                                   mlir::ValueRange());
    builder.createBlock(&loop.getAfter());
    mlir::scf::YieldOp::create(builder);
  });
}

void finish_with_bulk_stores(LaneBuilder& builder, Block& block, llvm::ArrayRef<BulkCopy> copies) {
  emit_step(builder, BulkStep::fence, {});
  block.barrier();
  in_first_thread(builder, block, [&] {
    for (const BulkCopy& copy : copies) {
      emit_copy(builder, BulkStep::store, "tile", copy, {block.shared_address(copy.scratch.start)},
                {64, 1});
    }
    // Shared memory must last until it has been read.
    emit_step(builder, BulkStep::commit_stores, {});
    emit_step(builder, BulkStep::await_stores, {builder.integer(0, 32)});
  });
  builder.tag("bulk_store");
}

std::optional<BulkStep> bulk_step_of(llvm::StringRef intrinsic) {
  const auto* found =
      llvm::find_if(intrinsics, [&](auto name) { return intrinsic.starts_with(name); });
  if (found == intrinsics.end()) return std::nullopt;
  return static_cast<BulkStep>(found - intrinsics.begin());
}

}  // namespace braze::codegen::cuda
