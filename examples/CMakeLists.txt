# These use only what an installed braze has, so tests/install builds them against one too.
find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

add_library(braze_example_images STATIC demo/image.cpp)
target_include_directories(braze_example_images PUBLIC .. PRIVATE ${STB_INCLUDE_DIR})
target_link_libraries(braze_example_images PUBLIC braze::braze fmt::fmt PRIVATE ${STB_LIBRARY})

add_executable(braze-demo demo/filter.cpp demo/main.cpp)
target_link_libraries(braze-demo PRIVATE braze_example_images)

# Each of these checks its own output.
foreach(name IN ITEMS custom_layouts data_loader detector dumps engine transformer_glue)
  string(REPLACE _ - program example-${name})
  add_executable(${program} ${name}.cpp)
  target_link_libraries(${program} PRIVATE braze::braze)
  add_test(NAME ${program} COMMAND ${program})
endforeach()
target_link_libraries(example-detector PRIVATE braze_example_images)
target_link_libraries(example-engine PRIVATE Threads::Threads)

add_executable(example-classify classify.cpp)
target_link_libraries(example-classify PRIVATE braze_example_images braze::onnx)

add_executable(example-language-model language_model.cpp)
target_link_libraries(example-language-model PRIVATE braze::braze)

add_test(NAME demo COMMAND ${CMAKE_COMMAND} -DDEMO=$<TARGET_FILE:braze-demo>
  -P ${PROJECT_SOURCE_DIR}/tests/programs/run_demo.cmake)
