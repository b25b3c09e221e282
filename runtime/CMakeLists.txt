add_library(braze_runtime STATIC
  fail.cpp)
target_include_directories(braze_runtime PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR})
target_link_libraries(braze_runtime PUBLIC fmt::fmt Threads::Threads)
