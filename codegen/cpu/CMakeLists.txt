add_library(braze_codegen_cpu STATIC
  assemble.cpp
  back_end.cpp
  borders.cpp
  byte_table.cpp
  choose_lanes.cpp
  contraction.cpp
  cost_model.cpp
  emit_kernel.cpp
  emit_stage.cpp
  epilogue.cpp
  fold_emitter.cpp
  fold_plan.cpp
  footprint.cpp
  in_flight.cpp
  instruction_sets.cpp
  join_lanes.cpp
  lane_cost.cpp
  loop_nest.cpp
  loop_plan.cpp
  machine_code.cpp
  mask_moves.cpp
  memory_access.cpp
  merge_sort.cpp
  narrowing_cast.cpp
  near_gather.cpp
  packed_products.cpp
  panels.cpp
  periods.cpp
  prefetch.cpp
  register_tile.cpp
  ring.cpp
  row_passes.cpp
  row_steps.cpp
  runs.cpp
  scratch.cpp
  target.cpp
  transpose.cpp
  vector_builder.cpp
  vector_loop.cpp
  whole_vectors.cpp
  widening_load.cpp)
braze_use_mlir(braze_codegen_cpu)
# Code for either architecture can be printed on both.
llvm_map_components_to_libnames(back_ends AArch64CodeGen X86CodeGen)
target_link_libraries(braze_codegen_cpu PUBLIC braze_codegen PRIVATE ${back_ends})
