add_library(braze_codegen_cpu STATIC
  borders.cpp
  emit_kernel.cpp
  emit_stage.cpp
  lane_cost.cpp
  loader.cpp
  loop_plan.cpp
  machine_code.cpp
  memory_access.cpp
  open_extents.cpp
  prefetch.cpp
  symbols.cpp
  target.cpp
  tile.cpp
  transpose.cpp
  vector_loop.cpp)
braze_use_mlir(braze_codegen_cpu)
# Code for either architecture can be printed on both.
llvm_map_components_to_libnames(back_ends AArch64CodeGen X86CodeGen)
target_link_libraries(braze_codegen_cpu PUBLIC braze_codegen PRIVATE ${back_ends})
