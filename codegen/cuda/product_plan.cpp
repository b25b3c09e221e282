#include "codegen/cuda/product_plan.h"

namespace braze::codegen::cuda {
namespace {

/// A thread of 256 then has 8 by 8 sums in registers.
constexpr std::int64_t longest_side = 128;

/// Any side gives the same bits, so this goes by the example.
std::int64_t side_for(const ir::Size& count, std::int64_t least, std::int64_t most) {
  return std::clamp<std::int64_t>(llvm::PowerOf2Ceil(count.example()), least, most);
}

}  // namespace

ProductPlan::ProductPlan(ir::Contraction contraction, ir::Sizes tile, const Chip& chip) {
  for (const auto [axis, size] : llvm::enumerate(tile)) {
    const auto moves = [&, variable = axis](ir::LoadOp load) {
      return llvm::any_of(load.getAt(),
                          [&](const ir::IndexExpr& at) { return at.depends_on(variable); });
    };
    Side& side = moves(contraction.a) == moves(contraction.b) ? batch
                 : moves(contraction.a)                       ? rows
                                                              : columns;
    side.axes.push_back(axis);
    side.count *= size;
  }
  const mlir::Type element = contraction.a.getType();
  chunk_terms = abi::vector_bytes / ir::element_bytes(element);
  chunks = floor_div(ir::element_count(contraction.fold.getShape()), chunk_terms);
  uses_tensor_cores = ir::is_half(element) || contraction.packed > 1;
  height = side_for(rows.count, uses_tensor_cores ? 32 : 16,
                    element.isF64() ? longest_side / 2 : longest_side);
  width = side_for(columns.count, uses_tensor_cores ? 64 : 16, longest_side);
  // A copy that goes through registers has arrived after one step.
  slots = chip.has_async_copies() ? 3 : 2;
}

}  // namespace braze::codegen::cuda
