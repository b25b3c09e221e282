# Lays out the package in this folder of the build, where it can be imported, and installs it for a
# wheel. On its own, as `./dev package` uses it, it builds against an installed braze.

cmake_minimum_required(VERSION 3.25)
if(NOT TARGET braze::onnx)
  project(braze_python LANGUAGES CXX)
  find_package(braze REQUIRED)
  find_package(fmt REQUIRED)
  include(../cmake/notices.cmake)
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module NumPy)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind REQUIRED CONFIG)

set(package ${CMAKE_CURRENT_BINARY_DIR}/braze)
nanobind_add_module(braze_python NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN braze
  core/arrays.cpp
  core/callbacks.cpp
  core/casters.cpp
  core/collate.cpp
  core/function.cpp
  core/kernel_cache.cpp
  core/layers.cpp
  core/module.cpp
  core/onnx.cpp
  core/positions.cpp
  core/primitives.cpp
  core/samples.cpp
  core/signals.cpp
  core/trace.cpp)
target_link_libraries(braze_python PRIVATE braze::onnx fmt::fmt Python::NumPy)
set_target_properties(braze_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN)

file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/braze braze/*)
file(MAKE_DIRECTORY ${package})
foreach(source IN LISTS sources)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/braze/${source} ${package}/${source} SYMBOLIC)
endforeach()

nanobind_add_stub(braze_python_stub
  MODULE braze._core
  OUTPUT ${package}/_core.pyi
  PYTHON_PATH ${CMAKE_CURRENT_BINARY_DIR}
  PATTERN_FILE ${CMAKE_CURRENT_SOURCE_DIR}/stub_patterns.txt
  DEPENDS braze_python)

if(SKBUILD)
  install(TARGETS braze_python LIBRARY DESTINATION braze COMPONENT python)
  install(FILES ${package}/_core.pyi DESTINATION braze COMPONENT python)
  braze_install_notices(braze/notices python ${braze_compiled_in} ${braze_bundled})
  foreach(name nanobind numpy)
    file(GLOB notice ${nanobind_DIR}/../../${name}-*.dist-info/licenses/LICENSE*)
    install(FILES ${notice} DESTINATION braze/notices/${name} COMPONENT python)
  endforeach()
  # auditwheel adds the libraries of an installed braze. Those of this build go in by their sonames.
  if(NOT PROJECT_NAME STREQUAL braze_python)
    foreach(library braze braze_onnx)
      set_target_properties(${library} PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
      install(PROGRAMS $<TARGET_FILE:${library}> RENAME $<TARGET_SONAME_FILE_NAME:${library}>
        DESTINATION braze COMPONENT python)
    endforeach()
  endif()
endif()
