#include "compiler/kernel_key.h"

#include "runtime/cache/kernel_cache.h"

namespace braze::compiler {

ir::Structure kernel_key(ir::KernelOp kernel) { return ir::structure_of({kernel}); }

runtime::Digest object_key(mlir::ModuleOp loops, const codegen::BackEnd& back_end,
                           ir::Spellings& spellings) {
  return runtime::KernelCache::key_of(back_end.identity() +
                                      ir::portable_structure_of(loops, spellings));
}

}  // namespace braze::compiler
