# Finds MLIR, links it statically, and defines braze_use_mlir().

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

# Debian's static MLIR libraries name the shared LLVM, which is four times the size of what braze
# needs and takes 40 ms to load. Name LLVM's components in its place, since GNU ld needs them last.
llvm_map_components_to_libnames(llvm_libraries
  Support Core Passes OrcJIT FrontendOpenMP AsmParser BitReader BitWriter nativecodegen)
add_library(braze_llvm INTERFACE)
target_link_libraries(braze_llvm INTERFACE ${llvm_libraries})
foreach(library IN LISTS MLIR_EXPORTED_TARGETS)
  get_target_property(needs ${library} INTERFACE_LINK_LIBRARIES)
  if(needs)
    list(TRANSFORM needs REPLACE "^(LLVM|\\$<LINK_ONLY:LLVM>)$" "$<LINK_ONLY:braze_llvm>")
    set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")
  endif()
endforeach()

add_library(braze_mlir OBJECT ${CMAKE_CURRENT_LIST_DIR}/precompiled.cpp)
target_include_directories(braze_mlir SYSTEM PUBLIC ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
target_compile_options(braze_mlir PUBLIC
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_link_libraries(braze_mlir PUBLIC MLIRIR MLIRPass braze_llvm)
target_link_options(braze_mlir INTERFACE LINKER:--as-needed LINKER:--gc-sections)
target_precompile_headers(braze_mlir PRIVATE
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>
  <mlir/IR/Builders.h>
  <mlir/IR/BuiltinOps.h>
  <mlir/IR/DialectImplementation.h>
  <mlir/IR/IRMapping.h>
  <mlir/IR/Matchers.h>
  <mlir/IR/PatternMatch.h>
  <mlir/Pass/PassManager.h>
  <mlir/Pass/Pass.h>
  <llvm/ADT/TypeSwitch.h>
  <llvm/Support/FormatVariadic.h>)

# Lets `target` include MLIR and the dialect's generated headers, through one shared precompiled header.
function(braze_use_mlir target)
  target_link_libraries(${target} PRIVATE braze_mlir)
  target_precompile_headers(${target} REUSE_FROM braze_mlir)
  # The header is compiled with -fPIC, and a program would otherwise get -fPIE.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  target_include_directories(${target} SYSTEM PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# Runs mlir-tblgen on `definitions`; the output is included as "<folder>/<output>".
function(braze_tablegen definitions output)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(path ${PROJECT_BINARY_DIR}/generated/${folder}/${output})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/generated/${folder})
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(OUTPUT ${path}
    COMMAND mlir-tblgen ${ARGN} ${includes} -I${PROJECT_SOURCE_DIR} --write-if-changed
            ${CMAKE_CURRENT_SOURCE_DIR}/${definitions} -o ${path} -d ${path}.d
    DEPENDS ${definitions}
    DEPFILE ${path}.d)
  set(generated ${generated} ${path} PARENT_SCOPE)
endfunction()
