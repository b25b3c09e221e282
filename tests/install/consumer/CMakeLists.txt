# A user's project. PROGRAMS lists source files, each a whole program.
cmake_minimum_required(VERSION 3.25)
project(consumer CXX)

find_package(braze 0.1 REQUIRED)

# The headers of an imported target count as the system's, which would hide their warnings.
set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)

foreach(source IN LISTS PROGRAMS)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE braze::braze)
endforeach()

add_executable(beside_llvm beside_llvm.cpp)
target_link_libraries(beside_llvm PRIVATE -l:libLLVM-14.so.1 braze::onnx)

add_subdirectory(../../../examples examples EXCLUDE_FROM_ALL)
