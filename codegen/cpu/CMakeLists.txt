add_library(braze_codegen_cpu STATIC
  borders.cpp
  emit_kernel.cpp
  emit_stage.cpp
  iteration.cpp
  loader.cpp
  loop_plan.cpp
  machine_code.cpp
  memory_access.cpp
  stage_indices.cpp
  target.cpp
  vector_builder.cpp
  vector_loop.cpp)
braze_use_mlir(braze_codegen_cpu)
target_link_libraries(braze_codegen_cpu PUBLIC
  braze_codegen_scalar
  braze_ir
  MLIRArithToLLVM
  MLIRBuiltinToLLVMIRTranslation
  MLIRControlFlowToLLVM
  MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM
  MLIRSCFToControlFlow
  MLIRTargetLLVMIRExport
  MLIRVectorToLLVM)
