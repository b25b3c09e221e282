# Optimising these files costs more time than it saves.
add_compile_options(-O0)

braze_add_test(cli SOURCES cli_test.cpp progress_test.cpp ${PROJECT_SOURCE_DIR}/cli/progress.cpp
  LIBRARIES braze_onnx_testing fmt::fmt)
target_compile_definitions(test-cli PRIVATE BRAZE_BIN="$<TARGET_FILE_DIR:braze_cli>")
add_dependencies(test-cli braze_cli)
