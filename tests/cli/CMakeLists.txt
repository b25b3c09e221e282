# Optimising these files costs more time than it saves.
add_compile_options(-O0)

braze_add_test(cli SOURCES cli_test.cpp LIBRARIES braze_onnx_testing)
target_compile_definitions(test-cli PRIVATE BRAZE_BIN="$<TARGET_FILE_DIR:braze_cli>")
add_dependencies(test-cli braze_cli)
