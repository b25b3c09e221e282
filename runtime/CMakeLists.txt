add_library(braze_runtime STATIC
  copy.cpp
  dlpack.cpp
  dtype.cpp
  fail.cpp
  layout.cpp
  memory.cpp
  npy.cpp
  print.cpp
  scalar.cpp
  shape.cpp
  tensor.cpp
  view.cpp)
target_include_directories(braze_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_runtime PUBLIC fmt::fmt Threads::Threads)
