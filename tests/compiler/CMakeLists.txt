add_compile_options(-O0)

set(sources artifact_test.cpp cover_test.cpp schedules_test.cpp sizes_test.cpp)
braze_add_test(compiler SOURCES ${sources} LIBRARIES braze_frontend braze_compiler)
braze_use_mlir(test-compiler)
set_source_files_properties(${sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
set_tests_properties(compiler PROPERTIES TIMEOUT 300)
