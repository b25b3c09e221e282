find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)

braze_add_library(braze_onnx onnx
  attention_operators.cpp
  audio_operators.cpp
  build.cpp
  control_operators.cpp
  decoder_operators.cpp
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
  quantization_operators.cpp
  random_operators.cpp
  recurrent_operators.cpp
  reduction_operators.cpp
  resize_operators.cpp
  sampling_operators.cpp
  schedule.cpp
  selection_operators.cpp
  spatial_operators.cpp
  support.cpp
  tensor_proto.cpp
  update_operators.cpp
  view_operators.cpp)
target_link_libraries(braze_onnx PUBLIC braze::braze PRIVATE onnx onnx_proto fmt::fmt)
