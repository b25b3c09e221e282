find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

add_library(braze_onnx SHARED
  build.cpp
  call.cpp
  elementwise_operators.cpp
  fold.cpp
  load.cpp
  model.cpp
  operator.cpp
  reduction_operators.cpp
  schedule.cpp
  spatial_operators.cpp
  tensor_proto.cpp
  view_operators.cpp)
add_library(braze::onnx ALIAS braze_onnx)
target_link_libraries(braze_onnx PUBLIC braze::braze PRIVATE onnx_proto fmt::fmt)
