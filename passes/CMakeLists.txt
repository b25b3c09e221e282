add_library(braze_passes STATIC
  contract_multiply_add.cpp
  copy_stage.cpp
  drop_empty_tensors.cpp
  elements.cpp
  expand_powers.cpp
  form_kernels.cpp
  form_stages.cpp
  graph_pass.cpp
  lower_activations.cpp
  lower_padding_and_pools.cpp
  pipeline.cpp
  recomputation.cpp
  remove_redundancy.cpp
  separate_operations.cpp
  split_reductions.cpp
  stage_summary.cpp
  tile_regions.cpp
  tile_search.cpp
  widen_half_floats.cpp)
braze_use_mlir(braze_passes)
target_link_libraries(braze_passes PUBLIC braze_ir MLIRTransforms)
