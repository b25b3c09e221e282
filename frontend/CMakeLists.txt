add_library(braze_frontend STATIC
  background.cpp
  binding.cpp
  composition.cpp
  constants.cpp
  describe_signature.cpp
  executable.cpp
  export/export.cpp
  export/subject.cpp
  export/survey.cpp
  export/variant_writer.cpp
  follow.cpp
  function.cpp
  graph.cpp
  graph_builder.cpp
  graph_state.cpp
  jit.cpp
  parse_graph.cpp
  path.cpp
  paths.cpp
  planner.cpp
  ports.cpp
  programs.cpp
  segmenter.cpp
  shortcuts.cpp
  snapshot.cpp
  specializer.cpp
  symbolic.cpp
  tracer.cpp
  varying_numbers.cpp
  ops/activations.cpp
  ops/attention.cpp
  ops/audio.cpp
  ops/control.cpp
  ops/convolution.cpp
  ops/elementary.cpp
  ops/elementwise.cpp
  ops/filters.cpp
  ops/fourier.cpp
  ops/gather.cpp
  ops/normalization.cpp
  ops/padding.cpp
  ops/parts.cpp
  ops/points.cpp
  ops/pooling.cpp
  ops/products.cpp
  ops/quantization.cpp
  ops/random.cpp
  ops/recurrent.cpp
  ops/reductions.cpp
  ops/reindex.cpp
  ops/resize.cpp
  ops/resize_positions.cpp
  ops/running.cpp
  ops/sampling.cpp
  ops/selection.cpp
  ops/sorting.cpp
  ops/updates.cpp
  ops/views.cpp)
braze_use_mlir(braze_frontend)
braze_export_folder(braze_frontend)
target_link_libraries(braze_frontend PUBLIC braze_compiler PRIVATE MLIRAsmParser)
# These serve calls, and use no MLIR.
set(serving background.cpp binding.cpp describe_signature.cpp executable.cpp follow.cpp
  function.cpp path.cpp paths.cpp planner.cpp ports.cpp programs.cpp shortcuts.cpp specializer.cpp)
set_source_files_properties(${serving} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_target_properties(braze_frontend PROPERTIES SERVING_SOURCES "${serving}")

# The one library that users link.
braze_add_library(braze braze version.cpp)
target_compile_features(braze PUBLIC cxx_std_20)
target_compile_definitions(braze PRIVATE BRAZE_VERSION="${PROJECT_VERSION}")
target_include_directories(braze PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(braze PRIVATE braze_frontend)
# These define the API, which nothing inside the library may refer to.
set_target_properties(braze PROPERTIES
  LINK_LIBRARY_OVERRIDE "WHOLE_ARCHIVE,braze_frontend,braze_compiler,braze_runtime")
