// Keeps a large tensor in the destination that is made from it element by element. That is one
// tensor fewer in the caches, and the stage that computes it hides the wait for the new lines.
//
//   %e = braze.stage over [99999] { ... }        %e = braze.stage over [99999] into %y { ... }
//   braze.stage over [99999] {              =>   braze.stage over [99999] in_place {
//     %0 = braze.load %e [d0]                      %0 = braze.load %e [d0]
//     ... braze.store %1, %y [d0]                  ... braze.store %1, %y [d0]

#include "ir/analysis/aliasing.h"
#include "ir/analysis/stages.h"
#include "ir/index/conditions.h"
#include "passes/fuse/stage_summary.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// A smaller tensor is read back from the first cache. One in scratch needs rows this long, since
/// shorter ones would lie apart in the destination.
constexpr double least_bytes = 32 << 10;
/// A stage with fewer instructions for each element waits for memory as it is.
constexpr double least_work = 12;

ir::KernelOp kernel_of(ir::StageOp stage) { return stage->getParentOfType<ir::KernelOp>(); }

/// The first value that names the memory of `tensor`.
mlir::Value origin_of(mlir::Value tensor) {
  ir::StageOp producer = ir::producer_of(tensor);
  return producer ? producer.getResult() : ir::place_of(tensor).buffer;
}

bool fits(ir::StageOp producer, mlir::Value destination) {
  const mlir::Value tensor = producer.getResult();
  const ir::Unrecorded unrecorded;
  return !producer.getInto() && !ir::Contraction::of(producer) && !ir::has_row_pass(producer) &&
         tensor.getType() == destination.getType() &&
         ir::memory_order(tensor) == ir::memory_order(destination);
}

bool pays(ir::StageOp producer) {
  const mlir::Value tensor = producer.getResult();
  const auto is_large = [&](const ir::Size& elements) {
    return (elements * ir::element_bytes(tensor.getType())).estimate() >= least_bytes;
  };
  if (!ir::is_scratch(tensor)) return is_large(ir::element_count(tensor));
  const ir::Unrecorded unrecorded;
  return !producer.getShape().empty() &&
         is_large((*producer.getTile())[producer.getOrder()->back()]) &&
         StageSummary(producer).work >= least_work;
}

/// Whether `writer` overwrites each element of `tensor` only after all of its kernel's reads of it.
bool is_read_in_time(mlir::Value tensor, ir::StageOp writer) {
  ir::StageOp producer = ir::producer_of(tensor);
  if (kernel_of(producer) == kernel_of(writer) &&
      (producer.getTileAttr() != writer.getTileAttr() ||
       producer.getOriginAttr() != writer.getOriginAttr()))
    return false;
  return llvm::all_of(tensor.getUsers(), [&](mlir::Operation* user) {
    if (llvm::isa<ir::YieldOp>(user)) return true;
    auto load = llvm::dyn_cast<ir::LoadOp>(user);
    return load && (!kernel_of(writer)->isAncestor(load) || ir::keeps_pace_with(load, writer));
  });
}

/// Replaces the kernel of `stage` with one that also yields its tensor.
void keep(ir::StageOp stage) {
  ir::KernelOp old = kernel_of(stage);
  mlir::Operation* yield = old.getBody()->getTerminator();
  yield->insertOperands(yield->getNumOperands(), stage.getResult());
  mlir::OpBuilder builder(old);
  auto kernel = ir::KernelOp::create(builder, old.getLoc(), yield->getOperandTypes(), old.getGrid(),
                                     old.getCycles(), old.getBytes());
  kernel.getRegion().takeBody(old.getRegion());
  old.replaceAllUsesWith(kernel.getResults().drop_back());
  old.erase();
}

class Reuser {
 public:
  explicit Reuser(ir::GraphOp graph) : graph_(graph) {
    graph.walk([&](ir::StageOp stage) {
      const std::size_t turn = turns_.size();
      turns_[stage] = turn;
      stage.walk([&](ir::ElementAccess access) { last_uses_[origin_of(access.tensor())] = turn; });
    });
  }

  /// `writer` is the only stage that writes `destination`, each element at its own position.
  void reuse(ir::DestinationOp destination, ir::StageOp writer) {
    // The user of a contraction runs on its registers, unless that is in place.
    if (writer.getResult() || ir::has_contraction(kernel_of(writer))) return;
    std::optional<std::size_t> overwritable;
    for (auto load : writer.getOps<ir::LoadOp>()) {
      ir::StageOp producer = ir::producer_of(load.getSource());
      if (!producer || !fits(producer, destination) || !pays(producer) ||
          last_uses_.at(producer.getResult()) != turns_.at(writer) ||
          !is_read_in_time(load.getSource(), writer))
        continue;
      // The destination is then written sooner, which must cost no call in place a copy.
      if (!overwritable) overwritable = count_overwritable(destination);
      producer.getIntoMutable().assign(destination);
      if (count_overwritable(destination) < *overwritable) {
        producer.getIntoMutable().clear();
        continue;
      }
      if (ir::is_scratch(producer.getResult())) keep(producer);
      writer.setInPlace(true);
      return;
    }
  }

 private:
  /// The inputs whose memory `destination` may be.
  std::size_t count_overwritable(ir::DestinationOp destination) {
    const ir::Aliasing aliasing(graph_);
    return llvm::count_if(graph_.getOps<ir::InputOp>(), [&](ir::InputOp input) {
      return aliasing.of(input, destination) != ir::Aliasing::Verdict::unsafe;
    });
  }

  ir::GraphOp graph_;
  /// The position of each stage in the graph, and that of the last stage to use each tensor.
  llvm::DenseMap<mlir::Operation*, std::size_t> turns_;
  llvm::DenseMap<mlir::Value, std::size_t> last_uses_;
};

void reuse_destinations(ir::GraphOp graph) {
  const ir::Aliasing aliasing(graph);
  Reuser reuser(graph);
  for (auto destination : llvm::to_vector(graph.getOps<ir::DestinationOp>())) {
    if (const ir::StageOp writer = aliasing.sole_writer(destination))
      reuser.reuse(destination, writer);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_reuse_destinations() {
  return make_graph_pass("braze-reuse-destinations", "Keep tensors in the outputs made from them",
                         reuse_destinations);
}

}  // namespace braze::passes
