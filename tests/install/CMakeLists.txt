find_package(Python3 REQUIRED)
add_test(NAME install
  COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/install_test.py
    ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR})

# The test builds this against the installed package. It is compiled here so that it is linted.
add_library(braze_beside_llvm OBJECT EXCLUDE_FROM_ALL consumer/beside_llvm.cpp)
target_link_libraries(braze_beside_llvm PRIVATE braze::braze)
