find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

braze_add_library(braze_onnx onnx
  attention_operators.cpp
  build.cpp
  cubic_resize.cpp
  elementwise_operators.cpp
  evaluate.cpp
  evaluate_formulas.cpp
  files.cpp
  inline_functions.cpp
  load.cpp
  model.cpp
  model_forms.cpp
  node_context.cpp
  operator.cpp
  product_operators.cpp
  reduction_operators.cpp
  resize_operators.cpp
  schedule.cpp
  spatial_operators.cpp
  support.cpp
  tensor_proto.cpp
  view_operators.cpp)
target_link_libraries(braze_onnx PUBLIC braze::braze PRIVATE onnx onnx_proto fmt::fmt)
