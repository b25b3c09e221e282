find_package(Boost REQUIRED CONFIG COMPONENTS unit_test_framework)

add_library(braze_test_main OBJECT main.cpp)
target_link_libraries(braze_test_main PUBLIC Boost::unit_test_framework)
target_include_directories(braze_test_main PUBLIC ${PROJECT_SOURCE_DIR})

# braze_add_test(name SOURCES... [LIBRARIES libraries...])
# Builds the Boost.Test program `test-<name>`, and adds it to CTest as `name`. It links
# braze::braze, unless LIBRARIES names what to link instead.
function(braze_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  if(NOT test_LIBRARIES)
    set(test_LIBRARIES braze::braze)
  endif()
  add_executable(test-${name} ${test_SOURCES} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(test-${name} PRIVATE braze_test_main ${test_LIBRARIES})
  add_test(NAME ${name} COMMAND test-${name})
endfunction()

add_subdirectory(accuracy)
add_subdirectory(runtime)
add_subdirectory(ir)
add_subdirectory(frontend)
add_subdirectory(onnx)
add_subdirectory(cli)
