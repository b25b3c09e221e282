add_compile_options(-O0)

braze_add_test(compiler SOURCES artifact_test.cpp sizes_test.cpp LIBRARIES braze_frontend braze_compiler)
braze_use_mlir(test-compiler)
set_source_files_properties(artifact_test.cpp sizes_test.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_tests_properties(compiler PROPERTIES TIMEOUT 300)
