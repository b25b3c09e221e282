# Optimising these files costs more time than it saves.
add_compile_options(-O0)

# libonnx reads the text in which the tests write their models.
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED CONFIG)
add_library(braze_onnx_testing STATIC models.cpp)
target_include_directories(braze_onnx_testing PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_onnx_testing
  PUBLIC braze::onnx onnx_proto Boost::unit_test_framework
  PRIVATE onnx)

braze_add_test(onnx
  SOURCES control_test.cpp functions_test.cpp loading_test.cpp networks_test.cpp opsets_test.cpp
    pitfalls_test.cpp safetensors_test.cpp shapes_test.cpp
  LIBRARIES braze_onnx_testing)

find_path(BRAZE_ONNX_TEST_DATA node/test_abs PATHS /usr/share/libonnx-testdata/data REQUIRED)
add_test(NAME onnx-conformance
  COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/conformance.sh ${BRAZE_ONNX_TEST_DATA}
    ${CMAKE_CURRENT_SOURCE_DIR}/check_supported.sh $<TARGET_FILE:braze_cli> 891)
