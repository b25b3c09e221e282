add_library(braze_frontend STATIC
  background.cpp
  binding.cpp
  constants.cpp
  describe_signature.cpp
  executable.cpp
  function.cpp
  graph.cpp
  graph_builder.cpp
  graph_state.cpp
  jit.cpp
  parse_graph.cpp
  planner.cpp
  programs.cpp
  shortcuts.cpp
  snapshot.cpp
  specializer.cpp
  symbolic.cpp
  tracer.cpp
  varying_numbers.cpp
  ops/activations.cpp
  ops/attention.cpp
  ops/convolution.cpp
  ops/elementwise.cpp
  ops/gather.cpp
  ops/normalization.cpp
  ops/padding.cpp
  ops/pooling.cpp
  ops/products.cpp
  ops/reductions.cpp
  ops/reindex.cpp
  ops/resize.cpp
  ops/resize_positions.cpp
  ops/views.cpp)
braze_use_mlir(braze_frontend)
braze_export_folder(braze_frontend)
target_link_libraries(braze_frontend PUBLIC braze_compiler PRIVATE MLIRAsmParser)
# These serve calls, and use no MLIR.
set(serving background.cpp binding.cpp describe_signature.cpp executable.cpp function.cpp
  planner.cpp programs.cpp shortcuts.cpp specializer.cpp)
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
