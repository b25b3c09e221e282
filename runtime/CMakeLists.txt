add_library(braze_runtime STATIC
  aliasing.cpp
  buffer_pool.cpp
  collate.cpp
  copy.cpp
  cpu_count.cpp
  dlpack.cpp
  dtype.cpp
  fail.cpp
  kernel_cache.cpp
  layout.cpp
  memory.cpp
  npy.cpp
  overlap.cpp
  parallel.cpp
  print.cpp
  runner.cpp
  scalar.cpp
  shape.cpp
  signature_cache.cpp
  tensor.cpp
  thread_pool.cpp
  view.cpp
  workspace.cpp)
target_include_directories(braze_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_runtime PUBLIC fmt::fmt Threads::Threads)
