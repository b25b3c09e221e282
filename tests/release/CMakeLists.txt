# Builds the examples and the API tests of an earlier release, whose files are in the folder RELEASE,
# against an installed braze. `./dev check-release` runs it.
cmake_minimum_required(VERSION 3.25)
project(braze_release LANGUAGES CXX)

find_package(braze REQUIRED)
find_package(fmt REQUIRED)
find_package(Boost REQUIRED CONFIG COMPONENTS unit_test_framework)
enable_testing()
include_directories(${RELEASE})
link_libraries(fmt::fmt)
set(PROJECT_SOURCE_DIR ${RELEASE})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

file(STRINGS changed.txt changed REGEX "^[a-z]")

# As the release defines it, but each program leaves out its cases in changed.txt.
function(braze_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(test-${name} ${test_SOURCES} ${test_UNPARSED_ARGUMENTS})
  target_link_libraries(test-${name} PRIVATE braze_test_main braze::braze ${test_LIBRARIES})
  list(FILTER changed INCLUDE REGEX "^${name} ")
  list(TRANSFORM changed REPLACE "^${name} " "--run_test=!")
  add_test(NAME ${name} COMMAND test-${name} ${changed})
endfunction()

set(tests ${RELEASE}/tests)
file(GLOB main ${tests}/*.cpp)
add_library(braze_test_main OBJECT ${main})
target_link_libraries(braze_test_main PUBLIC Boost::unit_test_framework braze::braze)

add_subdirectory(${RELEASE}/examples examples)
foreach(folder reference support frontend operations fusion programs)
  add_subdirectory(${tests}/${folder} ${folder})
endforeach()

# These folders also have tests that reach inside, which no release promises to keep.
list(TRANSFORM tests APPEND /runtime/ OUTPUT_VARIABLE runtime)
braze_add_test(functions ${runtime}allocations.cpp ${runtime}function_test.cpp
  ${runtime}serving_test.cpp ${runtime}collate_test.cpp ${runtime}npy_test.cpp
  ${runtime}scalar_test.cpp ${runtime}view_test.cpp)
braze_add_trials(gpu ${tests}/gpu/calls_test.cpp)

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)
add_library(braze_onnx_testing STATIC ${tests}/onnx/models.cpp)
target_link_libraries(braze_onnx_testing PUBLIC braze::onnx onnx onnx_proto Boost::unit_test_framework)
file(GLOB sources ${tests}/onnx/*_test.cpp)
braze_add_test(onnx SOURCES ${sources} LIBRARIES braze_onnx_testing)
braze_add_test(cli SOURCES ${tests}/cli/cli_test.cpp LIBRARIES braze_onnx_testing)
target_compile_definitions(test-cli PRIVATE BRAZE_BIN="${braze_DIR}/../../../bin")
