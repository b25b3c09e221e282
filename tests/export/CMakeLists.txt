# Optimising these files costs more time than it saves.
add_compile_options(-O0)

find_package(CLI11 REQUIRED)
add_executable(braze-check-exports check_exports.cpp ${PROJECT_SOURCE_DIR}/cli/compare.cpp ../no_disk_cache.cpp)
target_link_libraries(braze-check-exports PRIVATE braze_test_exports braze::onnx CLI11::CLI11)

braze_add_test(export SOURCES interface_test.cpp neon_test.cpp results_test.cpp LIBRARIES braze_test_exports)
target_compile_definitions(test-export PRIVATE BRAZE_CALLER="${CMAKE_CURRENT_SOURCE_DIR}/caller.c")
