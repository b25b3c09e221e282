# Optimising the other files costs more time than it saves.
add_compile_options(-O0)
set_source_files_properties(large_test.cpp PROPERTIES COMPILE_OPTIONS -O1)

add_library(braze_test_allocations OBJECT allocations.cpp)
target_include_directories(braze_test_allocations PRIVATE ${PROJECT_SOURCE_DIR})

braze_add_test(runtime
  SOURCES
    affinity_test.cpp
    caches_test.cpp
    collate_test.cpp
    disk_cache_test.cpp
    npy_test.cpp
    overlap_test.cpp
    runner_test.cpp
    scalar_test.cpp
    threads_test.cpp
    view_test.cpp
  LIBRARIES braze_runtime braze_test_allocations)
braze_add_test(functions
  SOURCES dynamic_axes_test.cpp function_test.cpp large_test.cpp serving_test.cpp weights_test.cpp
  LIBRARIES braze::braze braze_test_allocations)
# A fault in the threads shows as a hang.
set_tests_properties(runtime functions PROPERTIES TIMEOUT 300)

include(sanitizers.cmake)
