#include "codegen/cuda/batch.h"

namespace braze::codegen::cuda {
namespace {

using passes::StageSummary;
using passes::TensorUse;

/// Batch sizes fall in classes that each span this many doublings.
constexpr unsigned doublings_per_batch_class = 4;

/// The outermost axis that has more than one position.
std::optional<unsigned> outer_axis(const StageSummary& stage) {
  const auto* axis = llvm::find_if(stage.order, [&](std::int64_t i) { return stage.shape[i] > 1; });
  return axis == stage.order.end() ? std::nullopt : std::optional<unsigned>(*axis);
}

/// Whether `axis` only counts independent samples, which lie one after another in memory.
bool is_batch_axis(const StageSummary& stage, unsigned axis) {
  if (llvm::is_contained(stage.whole_axes, axis)) return false;
  return llvm::all_of(stage.uses, [&](const TensorUse& access) {
    const auto is_plain = [&](const ir::IndexExpr& at) {
      return !at.depends_on(axis) || at == ir::IndexExpr::variable(axis);
    };
    return llvm::all_of(access.coordinates,
                        [&](auto& all) { return llvm::all_of(all, is_plain); }) &&
           (access.strides.empty() ||
            !llvm::is_contained(llvm::make_second_range(llvm::drop_end(access.strides)), axis));
  });
}

}  // namespace

std::optional<Batch> Batch::of(const passes::Group& group) {
  const StageSummary& root = *group.stages.front();
  const std::optional<unsigned> axis = outer_axis(root);
  if (!axis || !can_cut(group, *axis)) return std::nullopt;
  const std::int64_t size = root.shape[*axis].example();
  for (const StageSummary* stage : group.stages) {
    // A product's rows share what they load, so they need large tiles.
    if (stage->contraction) return std::nullopt;
    const std::optional<unsigned> own = outer_axis(*stage);
    if (own && stage->shape[*own] == size && !is_batch_axis(*stage, *own)) return std::nullopt;
  }
  const std::int64_t least = std::int64_t{1} << (llvm::Log2_64(size) / doublings_per_batch_class *
                                                 doublings_per_batch_class);
  return Batch{*axis, 2 * least, std::max<std::int64_t>(least / 2, 1)};
}

}  // namespace braze::codegen::cuda
