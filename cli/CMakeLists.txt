find_package(CLI11 REQUIRED CONFIG)

add_executable(braze_cli
  arguments.cpp
  bench.cpp
  check.cpp
  compare.cpp
  export.cpp
  inspect.cpp
  main.cpp
  model.cpp
  progress.cpp
  run.cpp
  text.cpp)
target_link_libraries(braze_cli PRIVATE braze::onnx CLI11::CLI11 fmt::fmt)

file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(braze_cli PROPERTIES
  OUTPUT_NAME braze EXPORT_NAME command INSTALL_RPATH $ORIGIN/${to_libraries})
add_executable(braze::command ALIAS braze_cli)
install(TARGETS braze_cli EXPORT braze)
