find_path(STB_INCLUDE_DIR stb/stb_image.h REQUIRED)
find_library(STB_LIBRARY stb REQUIRED)

add_executable(braze-demo demo/filter.cpp demo/image.cpp demo/main.cpp)
target_include_directories(braze-demo PRIVATE ${PROJECT_SOURCE_DIR} ${STB_INCLUDE_DIR})
target_link_libraries(braze-demo PRIVATE braze::braze fmt::fmt ${STB_LIBRARY})

# Each of these checks its own output.
foreach(name IN ITEMS custom_layouts data_loader transformer_glue)
  string(REPLACE _ - program example-${name})
  add_executable(${program} ${name}.cpp)
  target_link_libraries(${program} PRIVATE braze::braze)
  add_test(NAME ${program} COMMAND ${program})
endforeach()

add_test(NAME demo COMMAND ${CMAKE_COMMAND} -DDEMO=$<TARGET_FILE:braze-demo>
  -P ${PROJECT_SOURCE_DIR}/tests/programs/run_demo.cmake)
