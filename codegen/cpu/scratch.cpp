#include "codegen/cpu/scratch.h"

#include "codegen/arena.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;

/// The box that holds a tile of `stage`. Rows that are read or written across may be longer.
ir::Extents padded_shape(ir::StageOp stage) {
  // Rows that are a multiple of this far apart fall in a quarter of the first cache's sets.
  constexpr std::int64_t crowded_bytes = 256;
  ir::Extents shape(*stage.getTile());
  if (shape.size() < 2 || ir::has_contraction(stage->getParentOfType<ir::KernelOp>())) return shape;
  const std::int64_t element = ir::element_bytes(stage.getResult().getType());
  ir::Size& row = shape[stage.getOrder()->back()];
  const auto is_read_along = [&](std::int64_t axis) { return ir::is_read_along(stage, axis); };
  if (always_divides(crowded_bytes, row * element) &&
      (ir::is_transposing_copy(stage) ||
       llvm::any_of(stage.getOrder()->drop_back(), is_read_along))) {
    row += cache_line_bytes / element;
  }
  return shape;
}

}  // namespace

Scratch::Scratch(VectorBuilder& builder, KernelFrame& frame, Value start,
                 llvm::ArrayRef<ir::StageOp> once, llvm::ArrayRef<ir::StageOp> in_each_tile)
    : builder_(builder), frame_(frame), start_(start) {
  Arena arena;
  const auto place = [&](ir::StageOp stage) {
    const Value tensor = stage.getResult();
    if (!tensor || !ir::is_scratch(tensor)) return;
    const ir::Size elements = ir::element_count(shape_of(stage));
    const ir::Size bytes = elements * ir::element_bytes(tensor.getType());
    Memory& memory = frame.locate(tensor, address(arena.place(tensor, bytes), bytes));
    memory.padded = true;
    memory.dense_elements = elements;
  };
  llvm::for_each(once, place);
  for (ir::StageOp stage : in_each_tile) {
    place(stage);
    arena.release_if([&](Value tensor) {
      return llvm::is_contained(in_each_tile, tensor.getDefiningOp<ir::StageOp>()) &&
             llvm::none_of(tensor.getUsers(), [&](mlir::Operation* user) {
               return stage->isBeforeInBlock(user->getParentOfType<ir::StageOp>());
             });
    });
  }
  tensor_bytes_ = arena.size();
}

IndexExpr Scratch::offset_of(Value tensor, llvm::ArrayRef<IndexExpr> at,
                             llvm::ArrayRef<IndexExpr> position) {
  auto producer = tensor.getDefiningOp<ir::StageOp>();
  ir::Coordinates local = ir::compose(*producer.getOrigin(), position);
  for (auto [origin, coordinate] : llvm::zip_equal(local, at)) origin = coordinate - origin;
  return ir::dense_offset(local, shape_of(producer), *producer.getOrder());
}

const ir::Extents& Scratch::shape_of(ir::StageOp stage) {
  const auto [entry, is_new] = shapes_.try_emplace(stage);
  if (is_new) entry->second = padded_shape(stage);
  return entry->second;
}

Value Scratch::take(const ir::Size& bytes) {
  return address(std::exchange(next_, next_ + align_up(bytes, runtime::buffer_alignment)), bytes);
}

/// A load may run up to a register past the end.
Value Scratch::address(const ir::Size& offset, const ir::Size& bytes) {
  ir::Size& size = frame_.interface().scratch_bytes;
  size = max(
      size, align_up(offset + bytes, runtime::buffer_alignment) + builder_.target().register_bytes);
  return builder_.bytes_past(start_, builder_.size(offset));
}

}  // namespace braze::codegen::cpu
