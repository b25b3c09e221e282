#include "compiler/kernel_key.h"

#include "runtime/cache/kernel_cache.h"

namespace braze::compiler {

ir::Structure kernel_key(ir::KernelOp kernel, const codegen::Variation& variation) {
  ir::Structure structure = ir::structure_of({kernel});
  if (variation.extents.empty() && variation.constants.empty()) return structure;

  llvm::raw_string_ostream key(structure.key);
  kernel.walk([&](mlir::Operation* op) {
    llvm::SmallVector<unsigned> variables;
    if (llvm::isa<ir::StageOp>(op)) {
      for (const auto& [stage, variable] : variation.extents) {
        if (stage == op) variables.push_back(variable);
      }
    }
    llvm::sort(variables);
    llvm::interleaveComma(variables, key);
    if (variation.distinguishing.contains(op)) key << '!';
    key << (variation.constants.contains(op) ? '?' : ';');
  });
  return structure;
}

runtime::Digest object_key(mlir::ModuleOp loops, const codegen::BackEnd& back_end,
                           ir::Spellings& spellings) {
  return runtime::KernelCache::key_of(back_end.identity() +
                                      ir::portable_structure_of(loops, spellings));
}

}  // namespace braze::compiler
