add_executable(braze-opt braze_opt.cpp)
braze_use_mlir(braze-opt)
target_link_libraries(braze-opt PRIVATE braze_compiler braze_codegen_cpu MLIROptLib)

# For `./dev lint`, which installs clang's headers. Its symbols come from clang-tidy.
add_library(braze_tidy_scope MODULE EXCLUDE_FROM_ALL tidy_scope.cpp)
target_include_directories(braze_tidy_scope SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
target_compile_options(braze_tidy_scope PRIVATE -O0)

find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)
add_executable(braze-onnx-from-text onnx_from_text.cpp)
target_link_libraries(braze-onnx-from-text PRIVATE onnx onnx_proto)
