braze_add_test(index-algebra SOURCES index_algebra_test.cpp LIBRARIES braze_ir MLIRAsmParser)
braze_use_mlir(test-index-algebra)

find_program(BRAZE_LIT NAMES lit lit.py REQUIRED NO_DEFAULT_PATH
  PATHS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/build/utils/lit)
add_test(NAME filecheck
  COMMAND ${BRAZE_LIT} --verbose ${CMAKE_CURRENT_SOURCE_DIR}
    --path $<TARGET_FILE_DIR:braze-opt> --path ${LLVM_TOOLS_BINARY_DIR}
    --param output=${CMAKE_CURRENT_BINARY_DIR})
