// Where many kernels each touch a part of one tensor, gives each a view of its part. The steps of
// an unrolled loop then differ only in their addresses, and share their code.
//
//   braze.kernel {                       %step = braze.subview %x [d0 + 7, d1]
//     ... braze.load %x [7, d0]     =>   braze.kernel {
//   }                                      ... braze.load %step [0, d0]

#include <llvm/ADT/MapVector.h>

#include "ir/analysis/stages.h"
#include "passes/graph_pass.h"
#include "passes/passes.h"

namespace braze::passes {
namespace {

/// With fewer kernels there is little code to share, and a view hides how large the tensor is.
constexpr int least_kernels = 3;

/// One kernel's accesses to one tensor, and the box that holds them all.
struct Part {
  llvm::SmallVector<ir::ElementAccess> accesses;
  llvm::SmallVector<ir::Interval, 6> box;

  void add(ir::ElementAccess access, const ir::Domain& domain) {
    const auto shape = ir::shape_of(access.tensor());
    box.resize(shape.size(), {ir::Interval::limit, -ir::Interval::limit});
    for (auto [hull, at, extent] : llvm::zip_equal(box, access.getAt(), shape)) {
      const ir::Interval range = domain.range(at);
      hull = {std::min(hull.lo, std::clamp<ir::Size>(range.lo, 0, extent - 1)),
              std::max(hull.hi, std::clamp<ir::Size>(range.hi, 0, extent - 1))};
    }
    accesses.push_back(access);
  }
};
using Parts = llvm::MapVector<mlir::Value, Part>;

using Counts = llvm::DenseMap<mlir::Value, int>;

Parts parts_of(ir::KernelOp kernel, const Counts& kernel_counts) {
  Parts parts;
  for (auto stage : kernel.getOps<ir::StageOp>()) {
    const ir::Domain domain = ir::domain_of(stage);
    stage.walk([&](ir::ElementAccess access) {
      if (kernel_counts.lookup(access.tensor()) >= least_kernels)
        parts[access.tensor()].add(access, domain);
    });
  }
  return parts;
}

void narrow(ir::KernelOp kernel, mlir::Value tensor, const Part& part) {
  const auto shape = llvm::map_to_vector(part.box, std::mem_fn(&ir::Interval::size));
  if (same(shape, ir::shape_of(tensor))) return;
  ir::Coordinates map = ir::identity_coordinates(shape.size());
  for (auto [coordinate, range] : llvm::zip_equal(map, part.box))
    coordinate = coordinate + range.lo;
  mlir::OpBuilder builder(kernel);
  const mlir::Value view = ir::SubviewOp::create(
      builder, tensor.getLoc(), ir::tensor_type(shape, ir::element_of(tensor)), tensor, map);
  for (ir::ElementAccess access : part.accesses) {
    ir::Coordinates at(access.getAt());
    for (auto [coordinate, range] : llvm::zip_equal(at, part.box))
      coordinate = coordinate - range.lo;
    access.setAt(at);
    access->replaceUsesOfWith(tensor, view);
  }
}

void narrow_buffers(ir::GraphOp graph) {
  const auto kernels = llvm::to_vector(graph.getOps<ir::KernelOp>());
  if (kernels.size() < least_kernels) return;
  Counts kernel_counts;
  for (ir::KernelOp kernel : kernels) {
    llvm::SmallDenseSet<mlir::Value, 8> tensors;
    kernel.walk([&](ir::ElementAccess access) { tensors.insert(access.tensor()); });
    for (const mlir::Value tensor : tensors) {
      if (!tensor.getDefiningOp<ir::StageOp>()) ++kernel_counts[tensor];
    }
  }
  for (const ir::KernelOp kernel : kernels) {
    for (const auto& [tensor, part] : parts_of(kernel, kernel_counts)) narrow(kernel, tensor, part);
  }
}

}  // namespace

std::unique_ptr<mlir::Pass> create_narrow_buffers() {
  return make_graph_pass("braze-narrow-buffers", "Pass each kernel only its part of a tensor",
                         narrow_buffers);
}

}  // namespace braze::passes
