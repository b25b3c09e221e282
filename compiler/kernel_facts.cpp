#include "compiler/kernel_facts.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>

#include "ir/analysis/accesses.h"
#include "ir/analysis/stages.h"

namespace braze::compiler {

std::string readable_name(ir::KernelOp kernel) {
  constexpr std::size_t most_words = 6;
  llvm::SmallVector<std::string> words;
  kernel.walk([&](mlir::Operation* op) {
    std::string word;
    if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) {
      word = fold.getContracts() ? "contract"
                                 : "reduce_" + stringifyCombiner(fold.getCombiner()).str();
    } else if (auto stage = llvm::dyn_cast<ir::StageOp>(op); stage && ir::has_row_pass(stage)) {
      word = stage.getSorts() ? "sort" : "scan";
    } else if (llvm::isa<ir::PutOp>(op)) {
      word = "update";
    } else if (llvm::isa<ir::BindOp>(op)) {
      word = "gather";
    } else if (llvm::isa<ir::Elementwise>(op) &&
               !ir::Contraction::of(op->getParentOfType<ir::StageOp>())) {
      word = op->getName().stripDialect();
    }
    if (!word.empty() && words.size() < most_words && !llvm::is_contained(words, word))
      words.push_back(word);
  });
  return "braze_" + (words.empty() ? "copy" : llvm::join(words, "_"));
}

ir::Size elements_written(ir::KernelOp kernel) {
  ir::Size elements;
  for (const mlir::Value result : kernel.getResults())
    elements += ir::element_count(ir::shape_of(result));
  kernel.walk([&](mlir::Operation* op) {
    if (llvm::isa<ir::StoreOp, ir::PutOp>(op))
      elements += ir::element_count(op->getParentOfType<ir::StageOp>().getShape());
  });
  return elements;
}

bool only_copies(ir::KernelOp kernel) {
  auto stages = kernel.getOps<ir::StageOp>();
  if (!llvm::hasSingleElement(stages)) return false;
  ir::StageOp stage = *stages.begin();
  mlir::Block& body = *stage.getBody();
  if (ir::has_row_pass(stage) || !stage.getResult() || !llvm::hasNItems(body, 2) ||
      !llvm::isa<ir::LoadOp>(body.front()))
    return false;
  const ir::Accesses accesses(stage);
  const ir::Domain domain(stage.getShape());
  return domain.simplify(accesses.value_of(&body.front())) ==
         domain.simplify(accesses.value_of(&body.back()));
}

std::int64_t flop_count(ir::KernelOp kernel) {
  double total = 0;
  kernel.walk([&](mlir::Operation* op) {
    const bool is_term = llvm::isa<ir::YieldOp>(op) && llvm::isa<ir::FoldOp>(op->getParentOp());
    const bool computes = llvm::isa<ir::Elementwise>(op) && !llvm::isa<ir::CastOp, ir::WhereOp>(op);
    if ((!is_term && !computes) || !op->getOperand(0).getType().isFloat()) return;
    total += (llvm::isa<ir::FmaOp>(op) ? 2 : 1) * ir::runs_per_position(op) *
             ir::element_count(op->getParentOfType<ir::StageOp>().getShape()).estimate();
  });
  return std::llround(total);
}

ir::Size iteration_count(ir::KernelOp kernel) {
  ir::Size total;
  kernel.walk([&](mlir::Operation* op) {
    if (!llvm::isa<ir::StageOp, ir::FoldOp>(op)) return;
    ir::Size count = 1;
    for (; op != kernel; op = op->getParentOp()) {
      if (auto fold = llvm::dyn_cast<ir::FoldOp>(op)) count *= ir::element_count(fold.getShape());
      if (auto stage = llvm::dyn_cast<ir::StageOp>(op))
        count *= ir::element_count(stage.getShape());
    }
    total += count;
  });
  return total;
}

int widest_lanes(mlir::Operation* loops) {
  std::int64_t lanes = 1;
  loops->walk([&](mlir::Operation* op) {
    if (!op->hasTrait<mlir::OpTrait::Elementwise>() && !llvm::isa<mlir::LLVM::StoreOp>(op)) return;
    if (const auto vector = llvm::dyn_cast<mlir::VectorType>(op->getOperand(0).getType()))
      lanes = std::max(lanes, vector.getNumElements());
  });
  return static_cast<int>(lanes);
}

}  // namespace braze::compiler
