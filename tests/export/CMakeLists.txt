# Optimising these files costs more time than it saves.
add_compile_options(-O0)

find_package(CLI11 REQUIRED)
add_executable(braze-check-exports check_exports.cpp ${PROJECT_SOURCE_DIR}/cli/compare.cpp ../no_disk_cache.cpp)
target_link_libraries(braze-check-exports PRIVATE braze_test_exports braze::onnx CLI11::CLI11)

braze_add_test(export SOURCES interface_test.cpp neon_test.cpp results_test.cpp LIBRARIES braze_test_exports)
target_compile_definitions(test-export PRIVATE BRAZE_CALLER="${CMAKE_CURRENT_SOURCE_DIR}/caller.c")

# These are samples. docs/testing.md has the commands for the whole of each.
set(sample ${PROJECT_SOURCE_DIR}/tests/onnx/conformance.sh ${BRAZE_ONNX_TEST_DATA}
  $<TARGET_FILE:braze-check-exports>)
add_test(NAME export-conformance COMMAND ${sample} --every 13 --least 60)
add_test(NAME aarch64-conformance
  COMMAND ${sample} --every 7 --least 110 --cpu cortex-a72 --emulate cortex-a72)

add_test(NAME aarch64-contractions COMMAND test-contractions)
add_test(NAME aarch64-dot-products COMMAND test-register-tiles)
add_test(NAME aarch64-register-tiles COMMAND test-register-tiles)
add_test(NAME aarch64-property COMMAND test-property --partial --count 100)
set_tests_properties(aarch64-contractions aarch64-dot-products PROPERTIES
  ENVIRONMENT BRAZE_TEST_EXPORT=neoverse-n1)
set_tests_properties(aarch64-register-tiles aarch64-property PROPERTIES
  ENVIRONMENT BRAZE_TEST_EXPORT=cortex-a72)
