add_library(braze_codegen_cuda STATIC
  back_end.cpp
  batch.cpp
  block.cpp
  block_cost.cpp
  block_tiling.cpp
  bulk_copy.cpp
  bulk_plan.cpp
  emit_kernel.cpp
  emit_product.cpp
  emit_stage.cpp
  emulation.cpp
  in_order.cpp
  machine_code.cpp
  memory_access.cpp
  parameter_table.cpp
  part_sums.cpp
  product_plan.cpp
  schedule.cpp
  shared_layout.cpp
  sweep.cpp
  target.cpp
  zero_padding.cpp)
braze_use_mlir(braze_codegen_cuda)
# The emulator runs its kernels as the host's code.
target_link_libraries(braze_codegen_cuda PUBLIC
  braze_codegen
  braze_codegen_cpu
  LLVMNVPTXCodeGen
  MLIRNVVMDialect
  MLIRNVVMToLLVMIRTranslation)
