# What the targets share.
add_library(braze_codegen STATIC
  body_emitter.cpp
  in_order.cpp
  iteration.cpp
  kernel_frame.cpp
  lane_builder.cpp
  llvm_module.cpp
  tile.cpp)
braze_use_mlir(braze_codegen)
target_link_libraries(braze_codegen PUBLIC
  braze_codegen_math
  braze_ir
  braze_passes
  braze_runtime
  MLIRArithToLLVM
  MLIRBuiltinToLLVMIRTranslation
  MLIRControlFlowToLLVM
  MLIRLLVMToLLVMIRTranslation
  MLIRMathToLLVM
  MLIRSCFToControlFlow
  MLIRTargetLLVMIRExport
  MLIRVectorToLLVM)

add_subdirectory(math)
braze_export_folder(braze_codegen_math)
add_subdirectory(cpu)
add_subdirectory(cuda)
