find_package(CLI11 REQUIRED)

add_library(braze_accuracy_meter STATIC meter.cpp subjects.cpp)
target_include_directories(braze_accuracy_meter PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_accuracy_meter PUBLIC braze::braze fmt::fmt)

add_executable(braze-accuracy sweep.cpp ../no_disk_cache.cpp)
target_link_libraries(braze-accuracy PRIVATE braze_accuracy_meter CLI11::CLI11)

braze_add_test(accuracy exact_test.cpp functions_test.cpp LIBRARIES braze_accuracy_meter)

if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_sources(test-accuracy PRIVATE assembly_test.cpp)

  # Each level lacks instructions that the next has: rounding; then FMA and F16C; then AVX-512.
  foreach(cpu x86-64 x86-64-v2 x86-64-v3)
    add_test(NAME accuracy-${cpu} COMMAND test-accuracy)
    set_tests_properties(accuracy-${cpu} PROPERTIES
      ENVIRONMENT BRAZE_CPU=${cpu}
      SKIP_REGULAR_EXPRESSION "cannot run here, since this CPU lacks")
  endforeach()
endif()
