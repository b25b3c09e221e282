add_library(braze_reference STATIC
  array.cpp
  contractions.cpp
  elementwise.cpp
  functions.cpp
  ordered.cpp
  pooling.cpp
  recurrent.cpp
  reductions.cpp
  sampling.cpp
  selection.cpp
  signals.cpp
  value.cpp
  views.cpp)
target_include_directories(braze_reference PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(braze_reference PRIVATE -ffp-contract=off)
target_link_libraries(braze_reference PUBLIC braze::braze)
