find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_package(nlohmann_json REQUIRED CONFIG)

# Each shared library has a copy of these two, since none exports its internals to another.
add_library(braze_fork STATIC threads/fork.cpp)
braze_export_folder(braze_fork)
target_link_libraries(braze_fork PUBLIC Threads::Threads)

add_library(braze_statics OBJECT threads/statics.cpp)
target_link_libraries(braze_statics PUBLIC braze_fork)
foreach(function IN ITEMS atexit guard_abort guard_acquire guard_release thread_atexit)
  target_link_options(braze_statics INTERFACE LINKER:--wrap=__cxa_${function})
endforeach()

add_library(braze_runtime STATIC
  cache/digest.cpp
  cache/disk_cache.cpp
  cache/kernel_cache.cpp
  cache/signature_cache.cpp
  cache/weight_store.cpp
  collate/buffer_pool.cpp
  collate/collate.cpp
  cuda/context.cpp
  cuda/driver.cpp
  cuda/gpu.cpp
  cuda/libcuda.cpp
  cuda/queued_work.cpp
  cuda/replay.cpp
  cuda/runner.cpp
  cuda/timing.cpp
  draft_file.cpp
  emulator/async_copies.cpp
  emulator/bulk_copies.cpp
  emulator/emulator.cpp
  emulator/grid.cpp
  emulator/shared_memory.cpp
  emulator/traffic.cpp
  emulator/warp_matrices.cpp
  exec/aliasing.cpp
  exec/formulas.cpp
  exec/metrics_table.cpp
  exec/program.cpp
  exec/runner.cpp
  exec/stats.cpp
  exec/workspace.cpp
  fail.cpp
  tensor/copy.cpp
  tensor/device.cpp
  tensor/dlpack.cpp
  tensor/dtype.cpp
  tensor/layout.cpp
  tensor/memory.cpp
  tensor/npy.cpp
  tensor/overlap.cpp
  tensor/print.cpp
  tensor/safetensors.cpp
  tensor/scalar.cpp
  tensor/shape.cpp
  tensor/tensor.cpp
  tensor/view.cpp
  threads/affinity.cpp
  threads/cpu_count.cpp
  threads/hazard_pointer.cpp
  threads/long_tasks.cpp
  threads/parallel.cpp
  threads/thread_pool.cpp)
target_include_directories(braze_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(braze_runtime PUBLIC braze_fork fmt::fmt PRIVATE Boost::context nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
# The disk cache tells builds apart by their build id.
target_link_options(braze_runtime INTERFACE LINKER:--build-id)
