cmake_minimum_required(VERSION 3.25)
if(SKBUILD)
  include(cmake/pip.cmake)
endif()
# MLIR's CMake package needs C.
project(braze VERSION 0.1.0 LANGUAGES C CXX DESCRIPTION "A JIT expression-fusion compiler")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(CMakeDependentOption)
option(BRAZE_BUILD_ONNX "Build braze::onnx and the command, which need protobuf" ON)
cmake_dependent_option(BRAZE_BUILD_TESTS "Build the tests, examples, benchmarks and braze-opt"
  ${PROJECT_IS_TOP_LEVEL} BRAZE_BUILD_ONNX OFF)
cmake_dependent_option(BRAZE_BUILD_PYTHON "Build the Python package, which needs nanobind and NumPy"
  OFF BRAZE_BUILD_ONNX OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
include(cmake/export.cmake)
include(cmake/layers.cmake)
include(cmake/library.cmake)
include(cmake/mlir.cmake)
include(cmake/notices.cmake)
include(cmake/standalone.cmake)

add_subdirectory(ir)
add_subdirectory(passes)
add_subdirectory(codegen)
add_subdirectory(runtime)
add_subdirectory(compiler)
add_subdirectory(frontend)
if(BRAZE_BUILD_ONNX)
  add_subdirectory(onnx)
  add_subdirectory(cli)
endif()
if(BRAZE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
include(cmake/package.cmake)

if(BRAZE_BUILD_TESTS)
  enable_testing()
  # The examples and the command keep their kernels out of the user's cache when CTest runs them.
  file(WRITE ${PROJECT_BINARY_DIR}/test_environment.cmake
    "set(ENV{BRAZE_CACHE_DIR} [[${PROJECT_BINARY_DIR}/test-cache]])\n"
    "set(ENV{BRAZE_VERIFY} 1)\n")
  set_property(DIRECTORY PROPERTY TEST_INCLUDE_FILES ${PROJECT_BINARY_DIR}/test_environment.cmake)
  add_subdirectory(tools)
  add_subdirectory(tests)
  add_subdirectory(examples)
  add_subdirectory(benchmarks)
endif()
