add_library(braze_passes STATIC
  fuse/copy_stage.cpp
  fuse/elements.cpp
  fuse/form_kernels.cpp
  fuse/form_stages.cpp
  fuse/recomputation.cpp
  fuse/stage_summary.cpp
  fuse/stores.cpp
  fuse/tile_regions.cpp
  fuse/tiling.cpp
  graph_pass.cpp
  lower/contract_multiply_add.cpp
  lower/drop_empty_tensors.cpp
  lower/expand_powers.cpp
  lower/lower_activations.cpp
  lower/lower_padding_and_pools.cpp
  lower/remove_redundancy.cpp
  lower/separate_operations.cpp
  lower/split_concatenations.cpp
  lower/split_reductions.cpp
  lower/widen_half_floats.cpp
  memory/choose_layouts.cpp
  memory/decide_aliasing.cpp
  memory/narrow_buffers.cpp
  weights/hoist_weights.cpp)
braze_use_mlir(braze_passes)
braze_export_folder(braze_passes)
target_link_libraries(braze_passes PUBLIC braze_ir MLIRTransforms)
