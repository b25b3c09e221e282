add_executable(braze-opt braze_opt.cpp)
braze_use_mlir(braze-opt)
target_link_libraries(braze-opt PRIVATE braze_codegen_cpu braze_passes MLIROptLib)
