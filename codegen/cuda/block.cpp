#include "codegen/cuda/block.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/NVVMDialect.h>
#include <mlir/IR/TypeUtilities.h>
#include <mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h>

#include "codegen/cuda/memory_access.h"
#include "codegen/cuda/target.h"

namespace braze::codegen::cuda {

using mlir::Value;
namespace arith = mlir::arith;
namespace LLVM = mlir::LLVM;
namespace NVVM = mlir::NVVM;

void register_nvvm(mlir::DialectRegistry& registry) {
  mlir::registerNVVMDialectTranslation(registry);
}

Block::Block(LaneBuilder& builder, LLVM::LLVMFuncOp function, std::int64_t threads,
             ir::Size scratch_bytes)
    : builder_(builder),
      threads_(threads),
      scratch_bytes_(std::move(scratch_bytes)),
      thread_id_(NVVM::ThreadIdXOp::create(builder, builder.getI32Type())),
      block_id_(NVVM::BlockIdXOp::create(builder, builder.getI32Type())) {
  function->setAttr(NVVM::NVVMDialect::getKernelFuncAttrName(), builder.getUnitAttr());
  function->setAttr(NVVM::NVVMDialect::getMaxntidAttrName(),
                    builder.getDenseI32ArrayAttr({static_cast<std::int32_t>(threads)}));
  // Without this, the driver spills registers to fit one more block on a processor.
  function->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(), builder.getI32IntegerAttr(1));
  // An array without a size is the memory that the launch asks for, which may be over 48 KiB.
  const mlir::OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(function);
  shared_memory_ = LLVM::GlobalOp::create(builder, LLVM::LLVMArrayType::get(builder.getI8Type(), 0),
                                          /*isConstant=*/false, LLVM::Linkage::External,
                                          shared_memory_name, mlir::Attribute(), 128, shared_space);
}

Value Block::shared_address(const ir::Size& offset) {
  const Value start = LLVM::AddressOfOp::create(builder_, shared_memory_);
  return LLVM::GEPOp::create(builder_, start.getType(), builder_.getI8Type(), start,
                             builder_.size(offset, 32));
}

void Block::barrier() {
  NVVM::Barrier0Op::create(builder_);
  exchange_is_busy_ = false;
}

void Block::claim(std::int64_t bytes, bool repeats) {
  exchange_bytes_ = std::max(exchange_bytes_, bytes);
  if (repeats || exchange_is_busy_) NVVM::Barrier0Op::create(builder_);
  exchange_is_busy_ = true;
}

Value Block::borrow(std::int64_t bytes, bool repeats) {
  claim(bytes, repeats);
  return shared_address(scratch_bytes_);
}

/// The instruction moves 32 bits.
Value Block::shuffle(Value value, Value distance) {
  const mlir::Type type = value.getType();
  const mlir::Type word = builder_.getI32Type();
  if (is_vector(value)) {
    return from_lanes(builder_, width_of(value), [&](std::int64_t lane) {
      return shuffle(lane_of(builder_, value, lane), distance);
    });
  }
  if (type == word) {
    return NVVM::ShflOp::create(builder_, word, builder_.integer(-1, 32), value, distance,
                                builder_.integer(abi::warp_size - 1, 32), NVVM::ShflKind::bfly,
                                mlir::UnitAttr());
  }
  const unsigned bits = type.getIntOrFloatBitWidth();
  if (bits < 32) {
    return arith::TruncIOp::create(
        builder_, type, shuffle(arith::ExtUIOp::create(builder_, word, value), distance));
  }
  const mlir::Type words = bits == 32 ? word : mlir::VectorType::get(2, word);
  return LLVM::BitcastOp::create(
      builder_, type, shuffle(LLVM::BitcastOp::create(builder_, words, value), distance));
}

Values Block::shuffle(const Values& values, Value distance) {
  return llvm::map_to_vector<2>(values, [&](Value value) { return shuffle(value, distance); });
}

/// Each thread puts its values in shared memory, and then reads those of its whole team.
Values Block::exchange(const Values& values, Team warps, bool repeats, Combine combine) {
  const std::int64_t lanes = width_of(values.front());
  llvm::SmallVector<Memory, 2> slots;
  std::int64_t bytes = 0;
  for (const Value value : values) {
    slots.push_back({shared_address(scratch_bytes_ + bytes), mlir::getElementTypeOrSelf(value)});
    bytes += threads_ * width_of(value) * bytes_in_memory(slots.back().element);
  }
  claim(bytes, repeats);

  Iteration here(ir::Domain(), /*narrow_scalars=*/true);
  const ir::IndexExpr thread = here.add_symbol({0, threads_ - 1}, thread_id_);
  for (const auto& [value, slot] : llvm::zip_equal(values, slots)) {
    for (const std::int64_t lane : llvm::seq(width_of(value))) {
      emit_store(builder_, here, slot, thread + (lane * threads_), nullptr,
                 lane_of(builder_, value, lane));
    }
  }
  NVVM::Barrier0Op::create(builder_);

  const ir::IndexExpr first =
      thread - mod(floor_div(thread, warps.stride), warps.size) * warps.stride;
  return in_pairs(warps.size, combine, [&](std::int64_t warp) {
    const ir::IndexExpr member = first + (warp * warps.stride);
    return llvm::map_to_vector<2>(slots, [&](const Memory& slot) {
      return from_lanes(builder_, lanes, [&](std::int64_t lane) {
        return emit_load(builder_, here, slot, member + (lane * threads_), nullptr);
      });
    });
  });
}

Values Block::combine_team(Values values, Team team, bool repeats, Combine combine) {
  for (; team.size > 1 && team.stride < abi::warp_size; team = {team.size / 2, team.stride * 2}) {
    values = combine(values, shuffle(values, builder_.integer(team.stride, 32)));
  }
  return team.size > 1 ? exchange(values, team, repeats, combine) : values;
}

Values in_pairs(std::int64_t count, Block::Combine combine,
                llvm::function_ref<Values(std::int64_t)> term) {
  auto terms = llvm::map_to_vector(llvm::seq(count), term);
  for (std::int64_t distance = 1; distance < count; distance *= 2) {
    for (std::int64_t i = 0; i < count; i += 2 * distance)
      terms[i] = combine(terms[i], terms[i + distance]);
  }
  return terms.front();
}

}  // namespace braze::codegen::cuda
