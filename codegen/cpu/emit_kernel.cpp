#include "codegen/cpu/emit_kernel.h"

#include "codegen/cpu/contraction.h"
#include "codegen/cpu/emit_stage.h"
#include "codegen/cpu/row_passes.h"
#include "codegen/in_order.h"
#include "ir/analysis/stages.h"

namespace braze::codegen::cpu {
namespace {

using ir::IndexExpr;
using mlir::Value;
namespace LLVM = mlir::LLVM;

/// The positions that the vector loop of `stage` is likely to have. They come from the innermost
/// axes, up to the first that is cut, and only a lone stage is likely to merge several of those.
std::int64_t likely_row(ir::StageOp stage, ir::KernelOp kernel) {
  const bool merges = llvm::hasSingleElement(kernel.getOps<ir::StageOp>());
  std::int64_t row = 1;
  for (const std::int64_t axis : llvm::reverse(*stage.getOrder())) {
    const std::int64_t size = (*stage.getTile())[axis].example();
    row = merges ? row * size : std::max(row, size);
    if (size < stage.getShape()[axis].example()) break;
  }
  return row;
}

/// Whether each row of a tile of `stage` is whole cache lines, if the tensor starts at one.
bool has_rows_of_lines(ir::StageOp stage, ir::KernelOp kernel, std::int64_t element_bytes) {
  const std::int64_t line = cache_line_bytes / element_bytes;
  std::int64_t pitch = 1;
  for (const std::int64_t axis : llvm::reverse(*stage.getOrder())) {
    pitch *= stage.getShape()[axis].example();
    if ((*stage.getTile())[axis].example() < stage.getShape()[axis].example()) break;
  }
  return likely_row(stage, kernel) % line == 0 &&
         (pitch % line == 0 || pitch == ir::element_count(stage.getShape()).example());
}

/// The tensors that `kernel` may write past the caches, since it moves more than they hold.
llvm::SmallVector<Value> streamed_tensors(ir::KernelOp kernel, const Target& target) {
  // A core has buffers to gather only a few partly written cache lines at a time.
  constexpr std::size_t most_streams = 3;
  // A smaller part of the traffic saves little, and its users may still find it in a cache.
  constexpr double least_share = 0.1;
  llvm::SmallVector<Value> tensors;
  const auto moved = static_cast<double>(kernel.getBytes());
  // Beside a contraction, a short row is a panel, whose lines are fetched while it is summed.
  const bool streams_short_rows = !ir::has_contraction(kernel);
  double read = moved;
  kernel.walk([&](ir::StoreOp store) {
    const Value tensor = store.getDestination();
    auto stage = store->getParentOfType<ir::StageOp>();
    const std::int64_t element = ir::element_bytes(tensor.getType());
    const double bytes =
        ir::element_count(stage.getShape()).estimate() * static_cast<double>(element);
    read -= bytes;
    // The lines of a destination that has held a tensor have just been read.
    if (llvm::any_of(tensor.getUsers(), llvm::IsaPred<ir::StageOp>)) return;
    if (likely_row(stage, kernel) * element >= least_ragged_stream_bytes ||
        (streams_short_rows && bytes >= least_share * moved &&
         has_rows_of_lines(stage, kernel, element)))
      tensors.push_back(tensor);
  });
  const auto passes = [](double bytes, std::int64_t bound) {
    return bound > 0 && bytes > static_cast<double>(bound);
  };
  // Several threads would share the one path to memory.
  const bool is_alone = target.threads == 1;
  const bool pays = passes(moved, target.caches.streams_beyond) ||
                    (is_alone && passes(moved + read, target.caches.streams_beside_loads_beyond));
  if (!pays || tensors.size() > most_streams) tensors.clear();
  return tensors;
}

class KernelEmitter {
 public:
  KernelEmitter(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context)
      : kernel_(kernel), builder_(&context, target), frame_(builder_, kernel, entry_name) {}

  KernelLoops emit() {
    const mlir::Type pointer = LLVM::LLVMPointerType::get(builder_.getContext());
    const Value begin = frame_.add_parameter(builder_.getI64Type());
    const Value end = frame_.add_parameter(builder_.getI64Type());
    const Value scratch_start = frame_.add_parameter(pointer);
    frame_.add_status(pointer);
    const auto tensors = frame_.add_tensors(pointer);
    const auto streamed = streamed_tensors(kernel_, builder_.target());
    for (const Value tensor : streamed) frame_.memory_of(tensor).streamed = true;
    Prefetcher prefetcher(builder_, frame_, kernel_, tensors);

    llvm::SmallVector<ir::StageOp> once;
    llvm::SmallVector<ir::StageOp> in_each_tile;
    for (auto stage : kernel_.getOps<ir::StageOp>()) {
      (is_same_for_all_tiles(stage, in_each_tile) ? once : in_each_tile).push_back(stage);
    }
    pair_epilogues(once);
    pair_epilogues(in_each_tile);
    Scratch scratch(builder_, frame_, scratch_start, once, in_each_tile);
    const StageContext context{builder_, frame_, scratch, prefetcher};
    for (const ir::StageOp stage : once) {
      const Tile first(builder_, kernel_, builder_.integer(0));
      emit_tile_of(stage, first, context);
    }
    builder_.for_each(begin, end, [&](Value number) {
      const Tile tile(builder_, kernel_, number);
      prefetcher.start(tile);
      for (const ir::StageOp stage : in_each_tile) emit_tile_of(stage, tile, context);
    });
    builder_.tag(tile_loop_tag);
    // Without a fence, another thread may see that the kernel is done before it sees streamed
    // stores.
    if (!streamed.empty()) {
      LLVM::CallIntrinsicOp::create(builder_, builder_.getStringAttr("llvm.x86.sse.sfence"),
                                    mlir::ValueRange());
    }
    if (ir::has_contraction(kernel_))
      frame_.function().setPassthroughAttr(builder_.getStrArrayAttr({register_tiles_tag}));
    return frame_.finish(builder_.target().arithmetic);
  }

 private:
  /// Takes each contraction that has an epilogue out of `stages`. It is emitted in the epilogue's
  /// place, and takes no scratch.
  void pair_epilogues(llvm::SmallVector<ir::StageOp>& stages) {
    for (auto stage : stages) {
      auto next = llvm::dyn_cast<ir::StageOp>(stage->getNextNode());
      if (next && llvm::is_contained(stages, next) && is_epilogue(stage, next))
        contraction_before_[next] = stage;
    }
    llvm::erase_if(stages, [&](ir::StageOp stage) {
      return contraction_before_.contains(stage->getNextNode());
    });
  }

  /// Whether `stage` fills scratch that no tile changes. It then runs once, before the loop over
  /// tiles.
  bool is_same_for_all_tiles(ir::StageOp stage, llvm::ArrayRef<ir::StageOp> in_each_tile) {
    return !kernel_.getGrid().empty() && stage.getResult() && ir::is_scratch(stage.getResult()) &&
           llvm::none_of(*stage.getOrigin(), std::mem_fn(&IndexExpr::has_variables)) &&
           llvm::none_of(in_each_tile, [&](ir::StageOp other) { return ir::feeds(other, stage); });
  }

  void emit_tile_of(ir::StageOp stage, const Tile& tile, const StageContext& context,
                    Epilogue* epilogue = nullptr) {
    ir::Coordinates position;
    Iteration iteration = tile.with_position(ir::domain_of(stage), position);
    ir::Accesses accesses(stage, [&](Value tensor, llvm::ArrayRef<IndexExpr> at) {
      // The parts of a divided index come together most surely before loops are merged or split.
      return iteration.in_loops(ir::is_scratch(tensor)
                                    ? context.scratch.offset_of(tensor, at, position)
                                    : ir::memory_offset(tensor, at));
    });
    if (const ir::StageOp before = contraction_before_.lookup(stage)) {
      Epilogue itself(context, before, stage, accesses, iteration);
      return emit_tile_of(before, tile, context, &itself);
    }
    llvm::SmallVector<Loop> loops = tile.loops_of(stage, position, iteration);
    context.scratch.start_stage();
    if (const auto contraction = ir::Contraction::of(stage))
      return emit_contraction(context, stage, *contraction, accesses, iteration, loops, epilogue);
    if (const ir::LoadOp terms = terms_in_memory(stage, accesses))
      return emit_row_passes(context, stage, accesses, iteration, loops, terms);
    // An update runs in order, in scalar loops, as far as its last ordered axis. The loops inside
    // that are planned as those of any other stage.
    ir::PutOp put = ir::put_of(stage);
    const std::size_t ordered = put && !put.getOrdered().empty() ? put.getOrdered().back() + 1 : 0;
    for_each_in_order(builder_, iteration, llvm::ArrayRef(loops).take_front(ordered),
                      [&](const Iteration& inside) {
                        emit_stage(context, stage, accesses, inside,
                                   llvm::ArrayRef(loops).drop_front(ordered));
                      });
    if (ir::has_row_pass(stage)) emit_row_passes(context, stage, accesses, iteration, loops);
  }

  ir::KernelOp kernel_;
  VectorBuilder builder_;
  KernelFrame frame_;
  /// For each epilogue, its contraction.
  llvm::DenseMap<mlir::Operation*, ir::StageOp> contraction_before_;
};

}  // namespace

KernelLoops emit_kernel(ir::KernelOp kernel, const Target& target, mlir::MLIRContext& context) {
  load_loop_dialects(context);
  return KernelEmitter(kernel, target, context).emit();
}

}  // namespace braze::codegen::cpu
