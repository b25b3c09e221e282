braze_add_trials(elementwise elementwise_test.cpp known_answer_test.cpp)
braze_add_trials(windows window_test.cpp)
braze_add_trials(views regression_test.cpp view_test.cpp)
braze_add_trials(reductions reduction_test.cpp)
