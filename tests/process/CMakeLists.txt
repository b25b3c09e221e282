# Optimising these files costs more time than it saves.
add_compile_options(-O0)

braze_add_test(process SOURCES process_test.cpp LIBRARIES braze_onnx_testing)
braze_add_test(statics SOURCES statics_test.cpp LIBRARIES braze_statics)
set_tests_properties(process statics PROPERTIES TIMEOUT 300)
