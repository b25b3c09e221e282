# What `pip install` needs before the project starts: the compiler of `./dev build`, and a plain
# message if that has not installed the build's packages. Its pip cannot install them.

find_program(CMAKE_C_COMPILER clang-22)
find_program(CMAKE_CXX_COMPILER clang++-22)
find_file(mlir_package MLIRConfig.cmake HINTS ${MLIR_DIR} /usr/lib/llvm-22/lib/cmake/mlir)
find_file(onnx_header onnx/onnx_pb.h HINTS /usr/include)
if(NOT CMAKE_CXX_COMPILER OR NOT mlir_package OR NOT onnx_header)
  message(FATAL_ERROR "braze is built with clang 22, MLIR 22 and ONNX's C++ library, and this "
    "machine lacks some of them. On Debian 12, run `./dev build` in a checkout of braze, which "
    "installs them, and try again. The wheel of `./dev package` needs none of them.")
endif()
