add_library(braze_test_exports STATIC exported.cpp)
target_include_directories(braze_test_exports PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(braze_test_exports PRIVATE BRAZE_DRIVER="${CMAKE_CURRENT_SOURCE_DIR}/driver.c")
target_link_libraries(braze_test_exports PUBLIC braze::braze fmt::fmt)

add_library(braze_test_support STATIC
  guarded_buffer.cpp
  random.cpp
  trial.cpp)
target_link_libraries(braze_test_support PUBLIC braze_reference braze_test_exports)

# braze_add_trials(name SOURCES...)
# As braze_add_test, for tests that use the reference. Their time goes to the libraries, so
# optimising them would only slow the build.
function(braze_add_trials name)
  braze_add_test(${name} ${ARGN} LIBRARIES braze_test_support)
  target_compile_options(test-${name} PRIVATE -O0)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT BRAZE_CACHE_DIR=)
endfunction()

# Runs such tests again with the schedules of AVX2 and of AVX-512, whichever this CPU has.
function(braze_try_lanes)
  foreach(name IN LISTS ARGN)
    foreach(lanes 8 16)
      add_test(NAME ${name}-${lanes}-lanes COMMAND test-${name})
      set_tests_properties(${name}-${lanes}-lanes PROPERTIES
        ENVIRONMENT "BRAZE_CACHE_DIR=;BRAZE_LANES=${lanes}")
    endforeach()
  endforeach()
endfunction()
