add_library(braze_codegen_cuda STATIC
  block.cpp
  bulk_copy.cpp
  bulk_plan.cpp
  emit_kernel.cpp
  emit_stage.cpp
  emulation.cpp
  machine_code.cpp
  memory_access.cpp
  schedule.cpp
  shared_layout.cpp
  sweep.cpp
  target.cpp
  zero_padding.cpp)
braze_use_mlir(braze_codegen_cuda)
target_link_libraries(braze_codegen_cuda PUBLIC
  braze_codegen
  LLVMNVPTXCodeGen
  MLIRNVVMDialect
  MLIRNVVMToLLVMIRTranslation)
