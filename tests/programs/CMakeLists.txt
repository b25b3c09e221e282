braze_add_trials(programs
  demo_test.cpp
  first_programs_test.cpp
  ${PROJECT_SOURCE_DIR}/examples/demo/filter.cpp)
# A process of its own, because it sets BRAZE_DUMP.
braze_add_trials(dumps dump_test.cpp)
