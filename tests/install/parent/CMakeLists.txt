# A user's project that holds braze as a subproject. PROGRAM is its one source file.
cmake_minimum_required(VERSION 3.25)
project(parent CXX)

include(FetchContent)
FetchContent_Declare(braze SOURCE_DIR ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
FetchContent_MakeAvailable(braze)

add_executable(app ${PROGRAM})
target_link_libraries(app PRIVATE braze::braze)
