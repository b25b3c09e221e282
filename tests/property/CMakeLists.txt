find_package(CLI11 REQUIRED)

add_executable(test-property
  attempt.cpp
  builder.cpp
  composed_operations.cpp
  contracting_operations.cpp
  elementwise_operations.cpp
  main.cpp
  operations.cpp
  ordered_operations.cpp
  recipe.cpp
  reducing_operations.cpp
  sizes.cpp
  view_operations.cpp
  ../no_disk_cache.cpp)
target_link_libraries(test-property PRIVATE braze_test_support CLI11::CLI11)
# Optimising these files costs more time than it saves.
target_compile_options(test-property PRIVATE -O0)

add_test(NAME property COMMAND test-property)
add_test(NAME property-emulator COMMAND test-property --emulator)
# A convolution with one window adds in the same order, whether its length is a number or a formula.
add_test(NAME property-one-window COMMAND test-property
  --replay input,443393,-1,-1,0111,f32,1,1,19/conv,846334,0,-1,0101)
# So does one with one channel in each group.
add_test(NAME property-one-channel COMMAND test-property --emulator --replay
  input,57370,-1,-1,0111,f32,1,1,3,1/fft,647318,0,-1,0101/conv_transpose,240463,1,-1,0111)
# With AVX2, LLVM joins two stores of half registers here, the first from the middle of a vector.
add_test(NAME property-middle-slice COMMAND test-property --replay
  input,229185,-1,-1,0011,f32,1,2,9,8/permute,433472,0,-1,0111/reindex,247691,1,-1,0111/max_pool_with_indices,423696,2,-1,0111)
# With AVX-512, LLVM never finishes a shuffle here that spreads 16 bytes over a register.
add_test(NAME property-spread-bytes COMMAND test-property --one-way
  --replay input,345820,-1,-1,0011,u8,1,1,10,38/max_pool_with_indices,590884,0,-1,0111)
set_tests_properties(property-spread-bytes PROPERTIES TIMEOUT 120)
# Tiles that cover a second result only at some lengths make those lengths a condition.
add_test(NAME property-second-result COMMAND test-property --emulator --replay
  input,632716,-1,-1,0111,f32,11/max_pool_with_indices,996522,0,-1,1111/reindex,20602,1,-1,0111)
# The reference must allow something for a sum of infinity and a product that may round to minus infinity.
add_test(NAME property-opposite-infinities COMMAND test-property
  --replay input,520882,-1,-1,0111,f64,2,2,2,32/conv,535903,0,-1,0101)
# A load between borders takes each side of a clamp once, even where a formula hides which it is on.
add_test(NAME property-hidden-side COMMAND test-property --replay
  input,972954,-1,-1,0000,i8,2,4,20,9/conv,825890,0,0,0001/multiply,23996,1,0,0001/tril,631937,2,2,0000/subtract,725281,3,2,0000/reshape,301371,4,4,0000/unpack_int4,497309,0,0,0001/gru,173507,2,4,0100)
# With AVX-512, LLVM spills a mask here without clearing its upper bits, and reads past a sample.
add_test(NAME property-spilled-mask COMMAND test-property
  --replay ragged,972544,-1,-1,0111,u8,1,2,1,1,2/rms_norm,412955,0,-1,0111)
# At one of these lengths, no rows are left over after those that are reduced side by side.
add_test(NAME property-empty-rest COMMAND test-property --replay
  input,267110,-1,-1,0111,bf16,20,8,3/update_slice,652916,0,-1,1110/logsumexp,139157,1,-1,0111)
# A stage needs only the later columns of two rows here, and those rows must not merge.
add_test(NAME property-late-rows COMMAND test-property --replay
  input,725875,-1,-1,0111,f32,1,3/gather_nd,384981,0,-1,0111/stack,458772,1,-1,0111/pad,511778,2,-1,0111)
# All that is left of the first graph with a flip is a source and the flip.
add_test(NAME property-shrinks COMMAND test-property --plant flip --max-failures 1)
set_tests_properties(property-shrinks PROPERTIES
  PASS_REGULAR_EXPRESSION "planted\n.*--replay [a-z_]+,[^/]*/flip,[^/]*\n\n")
