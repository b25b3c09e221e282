add_library(braze_codegen_math STATIC
  cast.cpp
  elementwise.cpp
  exact.cpp
  exponential.cpp
  lanes.cpp
  large_angles.cpp
  logarithm.cpp
  numerics.cpp
  power.cpp
  trigonometric.cpp)
braze_use_mlir(braze_codegen_math)
target_link_libraries(braze_codegen_math
  PUBLIC braze_ir
  PRIVATE MLIRArithDialect MLIRLLVMDialect MLIRMathDialect MLIRSCFDialect MLIRVectorDialect)
