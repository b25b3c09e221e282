add_test(NAME python
  COMMAND ${Python_EXECUTABLE} -B -m pytest -q ${CMAKE_CURRENT_SOURCE_DIR}
    --ignore ${CMAKE_CURRENT_SOURCE_DIR}/pytorch)
set_tests_properties(python PROPERTIES ENVIRONMENT
  "PYTHONPATH=${PROJECT_BINARY_DIR}/python;ONNX_FROM_TEXT=$<TARGET_FILE:braze-onnx-from-text>")
