find_package(Boost REQUIRED CONFIG COMPONENTS context)

add_library(braze_runtime STATIC
  aliasing.cpp
  buffer_pool.cpp
  collate.cpp
  copy.cpp
  cpu_count.cpp
  cuda/context.cpp
  cuda/driver.cpp
  cuda/gpu.cpp
  cuda/libcuda.cpp
  cuda/queued_work.cpp
  cuda/runner.cpp
  cuda/timing.cpp
  device.cpp
  digest.cpp
  disk_cache.cpp
  dlpack.cpp
  dtype.cpp
  emulator/bulk_copies.cpp
  emulator/emulator.cpp
  emulator/grid.cpp
  emulator/shared_memory.cpp
  emulator/traffic.cpp
  fail.cpp
  fork.cpp
  kernel_cache.cpp
  layout.cpp
  ledger.cpp
  memory.cpp
  metrics_table.cpp
  npy.cpp
  overlap.cpp
  parallel.cpp
  pin.cpp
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
target_link_libraries(braze_runtime PUBLIC fmt::fmt Threads::Threads PRIVATE Boost::context ${CMAKE_DL_LIBS})
# The disk cache tells builds apart by it.
target_link_options(braze_runtime INTERFACE LINKER:--build-id)
