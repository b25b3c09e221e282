braze_add_test(frontend errors_test.cpp graph_test.cpp maps_test.cpp parse_test.cpp)

braze_add_test(saved-graphs ../release/saved_test.cpp)
target_compile_definitions(test-saved-graphs PRIVATE BRAZE_SAVED="${PROJECT_SOURCE_DIR}/tests/release/saved")
