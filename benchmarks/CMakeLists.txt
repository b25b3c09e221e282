find_package(benchmark REQUIRED)

add_library(braze_benchmark_support STATIC race.cpp)
target_include_directories(braze_benchmark_support PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_benchmark_support
  PUBLIC braze::braze benchmark::benchmark_main Threads::Threads)

foreach(name IN ITEMS calls collate compile kernels libraries products sizes)
  add_executable(braze-bench-${name} ${name}.cpp ../tests/no_disk_cache.cpp)
  target_link_libraries(braze-bench-${name} PRIVATE braze_benchmark_support)
  # The loops that braze is measured against get the best that the C++ compiler can do.
  target_compile_options(braze-bench-${name} PRIVATE -O3 -march=native)
endforeach()

add_executable(braze-first-result first_result.cpp)
target_include_directories(braze-first-result PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(braze-first-result PRIVATE braze::braze)
add_dependencies(braze-bench-calls braze-first-result)
target_compile_definitions(braze-bench-calls PRIVATE
  FIRST_RESULT_PROGRAM="$<TARGET_FILE:braze-first-result>")

find_package(Eigen3 REQUIRED CONFIG)
# oneDNN's own CMake package asks for OpenCL's headers.
find_library(BRAZE_DNNL dnnl REQUIRED)
target_link_libraries(braze-bench-libraries PRIVATE Eigen3::Eigen ${BRAZE_DNNL} -l:libgomp.so.1)

find_package(PkgConfig REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)
target_link_libraries(braze-bench-products PRIVATE PkgConfig::openblas ${BRAZE_DNNL} -l:libgomp.so.1)

add_executable(braze-dynamic-axes dynamic_axes.cpp ../tests/no_disk_cache.cpp)
target_link_libraries(braze-dynamic-axes PRIVATE braze_benchmark_support braze::onnx)

find_package(CLI11 REQUIRED)
add_executable(braze-time-exports export.cpp ../tests/no_disk_cache.cpp)
target_link_libraries(braze-time-exports PRIVATE braze_test_exports braze::onnx CLI11::CLI11)
