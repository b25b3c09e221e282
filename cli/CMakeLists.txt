find_package(CLI11 REQUIRED CONFIG)

add_executable(braze_cli
  arguments.cpp
  bench.cpp
  check.cpp
  inspect.cpp
  main.cpp
  model.cpp
  run.cpp
  text.cpp)
set_target_properties(braze_cli PROPERTIES OUTPUT_NAME braze)
target_link_libraries(braze_cli PRIVATE braze::onnx CLI11::CLI11 fmt::fmt)
