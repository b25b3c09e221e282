find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

# add_fuzzer(name SOURCES... LIBRARIES libraries...)
# Adds the program `fuzz-<name>`, which `./dev fuzz` builds and runs. The sources are instrumented,
# and the libraries supply the rest. Every build compiles the harness, so that it stays correct.
function(add_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "LIBRARIES")
  add_library(braze_${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
  add_executable(fuzz-${name} EXCLUDE_FROM_ALL ${name}_fuzzer.cpp ${arg_UNPARSED_ARGUMENTS})
  foreach(target braze_${name}_fuzzer fuzz-${name})
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(${target} PRIVATE ${arg_LIBRARIES})
  endforeach()
  # The check of a function's type reads the bytes before it, and a kernel may start a mapping.
  set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize=function,vptr)
  target_compile_options(fuzz-${name} PRIVATE ${sanitizers} -fno-sanitize-recover=all -O1 -g1)
  target_link_options(fuzz-${name} PRIVATE ${sanitizers})
  set_target_properties(fuzz-${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()

set(tensor ${PROJECT_SOURCE_DIR}/runtime/tensor)
set(tensors ${tensor}/copy.cpp ${tensor}/layout.cpp ${tensor}/shape.cpp ${tensor}/tensor.cpp)
add_fuzzer(npy ${tensor}/npy.cpp ${tensors} LIBRARIES braze_runtime)
add_fuzzer(safetensors ${tensor}/safetensors.cpp ${tensors} LIBRARIES braze_runtime)

sources_of(braze_onnx SOURCES importer)
add_fuzzer(onnx ${importer} LIBRARIES braze::braze braze_statics onnx onnx_proto fmt::fmt)

set(ir ${PROJECT_SOURCE_DIR}/ir)
add_fuzzer(dump
  ${PROJECT_SOURCE_DIR}/frontend/parse_graph.cpp
  ${ir}/dialect/index_syntax.cpp
  ${ir}/dialect/pool_geometry.cpp
  ${ir}/dialect/type_rules.cpp
  ${ir}/dialect/verifiers.cpp
  ${ir}/index/domain.cpp
  ${ir}/index/index_expr.cpp
  ${ir}/index/polynomial.cpp
  ${ir}/index/printing.cpp
  ${ir}/index/size.cpp
  LIBRARIES braze_frontend braze_mlir MLIRAsmParser)
target_include_directories(fuzz-dump SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
