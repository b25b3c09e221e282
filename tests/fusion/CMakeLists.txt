braze_add_trials(kernel-counts kernel_count_test.cpp schedule_test.cpp)
braze_add_trials(results results_test.cpp)
braze_add_trials(varying-shapes varying_shapes_test.cpp)
braze_add_trials(large-graphs large_graph_test.cpp)
