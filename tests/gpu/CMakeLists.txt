add_compile_options(-O0)

braze_add_trials(gpu calls_test.cpp ordered_test.cpp products_test.cpp schedules_test.cpp)

# These reach inside: the emulator with kernels of their own, and the compiler to spoil its kernels.
braze_add_test(emulator
  SOURCES barriers_test.cpp emulator_test.cpp fragments_test.cpp
  LIBRARIES braze_frontend braze_runtime braze_ir)
braze_use_mlir(test-emulator)
set_source_files_properties(barriers_test.cpp emulator_test.cpp fragments_test.cpp
  PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# The test links it, so braze's dlopen finds it loaded, even where there is a real driver.
add_library(braze_mock_cuda SHARED mock_cuda.cpp)
target_include_directories(braze_mock_cuda PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(braze_mock_cuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mock)
braze_add_test(driver SOURCES driver_test.cpp LIBRARIES braze::braze braze_mock_cuda)

# It needs a GPU, so it is built here and run by the bundle. It calls the driver beside the shared
# library, as a user's program does.
add_executable(test-hardware hardware_test.cpp
  ../../runtime/cuda/context.cpp ../../runtime/cuda/libcuda.cpp ../../runtime/fail.cpp)
target_link_libraries(test-hardware PRIVATE braze_test_main braze::braze fmt::fmt ${CMAKE_DL_LIBS})

find_path(BRAZE_CUDA_INCLUDE cuda.h PATHS /usr/local/cuda/include DOC "Only the tests use cuda.h")
add_executable(test-cuda-header cuda_header_test.cpp)
target_include_directories(test-cuda-header PRIVATE ${PROJECT_SOURCE_DIR})
if(BRAZE_CUDA_INCLUDE)
  target_include_directories(test-cuda-header SYSTEM PRIVATE ${BRAZE_CUDA_INCLUDE})
endif()
add_test(NAME cuda-header COMMAND test-cuda-header)
set_tests_properties(cuda-header PROPERTIES SKIP_RETURN_CODE 77)
