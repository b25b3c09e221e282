braze_add_test(frontend errors_test.cpp graph_test.cpp maps_test.cpp parse_test.cpp)
