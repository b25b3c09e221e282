# The runtime, the code that serves calls, and their tests, compiled again with sanitizers. Debian's
# LLVM is not instrumented, so nor can its callers be: those are linked as the build made them.

function(sources_of target property result)
  get_target_property(folder ${target} SOURCE_DIR)
  get_target_property(names ${target} ${property})
  list(TRANSFORM names PREPEND ${folder}/)
  set(${result} ${${result}} ${names} PARENT_SCOPE)
endfunction()

sources_of(braze_frontend SERVING_SOURCES instrumented)
foreach(target IN ITEMS braze_fork braze_runtime test-runtime test-functions)
  sources_of(${target} SOURCES instrumented)
endforeach()
list(FILTER instrumented EXCLUDE REGEX large_test)

# Adds the program `test-<name>`, which only the presets of the same name build and run.
function(add_sanitized_test name sanitizers options)
  add_executable(test-${name} EXCLUDE_FROM_ALL ${instrumented})
  target_compile_options(test-${name} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-recover=all -g1)
  # The tests have an operator new of their own.
  target_link_options(test-${name} PRIVATE -fsanitize=${sanitizers} -fno-sanitize-link-c++-runtime)
  # An archive supplies only what the instrumented files leave undefined.
  target_link_libraries(test-${name} PRIVATE braze_test_main braze_test_allocations braze_frontend)
  target_compile_options(test-${name} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
  target_precompile_headers(test-${name} PRIVATE
    <boost/test/unit_test.hpp> <filesystem> <fmt/format.h> <fstream> <future> <map> <thread>)
  set_target_properties(test-${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

  add_test(NAME ${name} CONFIGURATIONS sanitized COMMAND test-${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT "${options} allocator_may_return_null=1")
endfunction()

# A child of fork cannot join its parent's threads, which would count as leaked.
add_sanitized_test(tsan thread "TSAN_OPTIONS=halt_on_error=1 die_after_fork=0 report_thread_leaks=0")
add_sanitized_test(asan address,undefined "ASAN_OPTIONS=allow_user_poisoning=0")
# The check of a function's type reads the bytes before it, and a kernel may start a mapping.
set_source_files_properties(${PROJECT_SOURCE_DIR}/runtime/exec/runner.cpp
  PROPERTIES COMPILE_OPTIONS -fno-sanitize=function SKIP_PRECOMPILE_HEADERS ON)
# Its searches are long.
set_source_files_properties(${PROJECT_SOURCE_DIR}/runtime/tensor/overlap.cpp
  PROPERTIES COMPILE_OPTIONS -O2 SKIP_PRECOMPILE_HEADERS ON)
