# It needs models and many minutes, so CTest does not run it.
find_package(CLI11 REQUIRED)
add_executable(test-soak soak.cpp)
target_include_directories(test-soak PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(test-soak PRIVATE braze::onnx CLI11::CLI11 fmt::fmt Threads::Threads)
