#include "codegen/cuda/shared_layout.h"

#include "codegen/cuda/target.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cuda {
namespace {

class Planner {
 public:
  Planner(bool padded, bool bulk) : padded_(padded), bulk_(bulk) {}

  SharedLayout lay_out(ir::KernelOp kernel) && {
    for (auto stage : kernel.getOps<ir::StageOp>()) {
      if (stage.getResult() && ir::is_scratch(stage.getResult())) add_scratch(stage);
      for (auto store : stage.getOps<ir::StoreOp>()) {
        if (auto plan = may_copy_in_bulk() ? plan_bulk_store(store) : std::nullopt) {
          add(store.getDestination(), stage, std::move(plan));
        }
      }
    }
    for (auto& [tensor, scratch] : layout_.tensors) {
      if (scratch.bulk && ir::is_scratch(tensor)) scratch.barrier = take(sizeof(std::uint64_t));
    }
    return std::move(layout_);
  }

 private:
  bool may_copy_in_bulk() const {
    const std::size_t maps = llvm::count_if(
        layout_.tensors, [](const auto& entry) { return entry.second.bulk.has_value(); });
    return bulk_ && maps < abi::max_tensor_maps;
  }

  void add_scratch(ir::StageOp stage) {
    const auto outer_axes =
        stage.getOrderAttr().asArrayRef().drop_back(stage.getShape().empty() ? 0 : 1);
    const bool is_transposed =
        llvm::any_of(outer_axes, [&](std::int64_t axis) { return ir::is_read_along(stage, axis); });
    add(stage.getResult(), stage,
        may_copy_in_bulk() && !is_transposed ? plan_bulk_load(stage) : std::nullopt);
  }

  void add(mlir::Value tensor, ir::StageOp stage, std::optional<BulkPlan> bulk) {
    const std::int64_t bytes = ir::element_bytes(tensor.getType());
    const std::int64_t word = std::max<std::int64_t>(abi::bank_bytes / bytes, 1);
    const ir::Extents sizes =
        bulk ? ir::Extents(llvm::ArrayRef(bulk->box.sizes)) : ir::Extents(*stage.getTile());
    SharedScratch& scratch = layout_.tensors[tensor];
    scratch.origin = bulk ? bulk->box.origin : ir::Coordinates(*stage.getOrigin());
    scratch.strides.resize(sizes.size());
    ir::Size stride = 1;
    for (const std::int64_t axis : llvm::reverse(stage.getOrderAttr().asArrayRef())) {
      // An even number of words gets one more. The threads of a scan each have a row.
      const bool is_between_rows = stage.getScans() && axis + 1 < std::ssize(sizes);
      if (padded_ && !bulk && (is_between_rows || ir::is_read_along(stage, axis)))
        stride += word * (1 - min(mod(stride, 2 * word), 1));
      // A warp stores a few sums from each of several rows.
      else if (padded_ && ir::Contraction::of(stage) && axis + 3 == std::ssize(sizes) &&
               always_divides(abi::bank_count, stride))
        stride += abi::bank_count / 4;
      scratch.strides[axis] = stride;
      stride *= sizes[axis];
    }
    scratch.start = take(stride * bytes);
    scratch.bulk = std::move(bulk);
  }

  ir::Size take(const ir::Size& bytes) {
    constexpr int alignment = abi::TensorTiling::shared_alignment;
    return std::exchange(layout_.bytes, align_up(layout_.bytes + bytes, alignment));
  }

  bool padded_;
  bool bulk_;
  SharedLayout layout_;
};

}  // namespace

SharedLayout lay_out_scratch(ir::KernelOp kernel, std::int64_t limit, bool bulk) {
  for (const bool with_bulk : {bulk, false}) {
    SharedLayout layout = Planner(/*padded=*/true, with_bulk).lay_out(kernel);
    if (layout.bytes <= limit) return layout;
  }
  return Planner(/*padded=*/false, /*bulk=*/false).lay_out(kernel);
}

}  // namespace braze::codegen::cuda
