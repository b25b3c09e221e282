# A C project of its own, which needs braze only while it builds:
#
#     cmake -S examples/deploy -B deploy -DMODEL=/path/to/resnet50.onnx -DCMAKE_PREFIX_PATH=...
#     cmake --build deploy && deploy/classify deploy/net-export/net.weights photograph.jpg
cmake_minimum_required(VERSION 3.25)
project(classify C)

set(MODEL "" CACHE FILEPATH "One of ImageNet's: it takes [1, 3, 224, 224] and gives logits")
set(DIMS "" CACHE STRING "A length for each symbol that the model has, such as batch=1")
set(CPUS "x86-64;x86-64-v3;x86-64-v4" CACHE STRING "The CPUs to choose among")

find_package(braze REQUIRED)
braze_export(net MODEL ${MODEL} DIMS ${DIMS} CPUS ${CPUS})

find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET stb)
add_executable(classify classify.c)
target_link_libraries(classify PRIVATE net OpenMP::OpenMP_C PkgConfig::stb m)
