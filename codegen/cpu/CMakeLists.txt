add_library(braze_codegen_cpu STATIC
  borders.cpp
  emit_kernel.cpp
  emit_stage.cpp
  loader.cpp
  loop_plan.cpp
  machine_code.cpp
  memory_access.cpp
  symbols.cpp
  target.cpp
  vector_loop.cpp)
braze_use_mlir(braze_codegen_cpu)
target_link_libraries(braze_codegen_cpu PUBLIC braze_codegen)
