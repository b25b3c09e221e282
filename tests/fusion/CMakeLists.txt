braze_add_trials(borders borders_test.cpp)
braze_try_lanes(borders)
braze_add_trials(kernel-counts caches_test.cpp kernel_count_test.cpp schedule_test.cpp)
braze_add_trials(lanes
  chains_test.cpp gathers_test.cpp lanes_test.cpp narrow_products_test.cpp narrowing_test.cpp
  reductions_test.cpp reshapes_test.cpp short_rows_test.cpp tables_test.cpp transposes_test.cpp)
braze_try_lanes(lanes)
braze_add_trials(results division_test.cpp results_test.cpp)
braze_add_trials(varying-shapes varying_shapes_test.cpp)
braze_add_trials(large-graphs large_graph_test.cpp)
braze_add_trials(symbols symbols_test.cpp)
braze_try_lanes(symbols)
