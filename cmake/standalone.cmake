# Defines braze_embed_standalone_runtime(), which gives the compiler the runtime that it exports.

# It needs a compiler for both architectures, and no system's headers for either.
find_program(BRAZE_STANDALONE_COMPILER NAMES clang++-22 clang++ HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

# braze_embed_standalone_runtime(source)
# Compiles runtime/standalone for each architecture, where `source` can embed it.
function(braze_embed_standalone_runtime source)
  set(folder ${PROJECT_SOURCE_DIR}/runtime/standalone)
  set(options -Os -fPIC -ffreestanding -fvisibility=hidden -fno-exceptions -fno-rtti -fno-stack-protector)
  set(aarch64_options -mno-outline-atomics)
  set(files ${folder}/context.h)
  foreach(architecture IN ITEMS aarch64 x86_64)
    set(object ${CMAKE_CURRENT_BINARY_DIR}/standalone-${architecture}.o)
    add_custom_command(OUTPUT ${object}
      COMMAND ${BRAZE_STANDALONE_COMPILER} --target=${architecture}-linux-gnu -std=c++20 -nostdlibinc
              ${options} ${${architecture}_options} -MD -MF ${object}.d -c ${folder}/run.cpp -o ${object}
      DEPENDS ${folder}/run.cpp
      DEPFILE ${object}.d)
    list(APPEND files ${object})
  endforeach()
  # ccache sees `.incbin`, and does not cache that file.
  set_source_files_properties(${source} PROPERTIES
    OBJECT_DEPENDS "${files}"
    COMPILE_OPTIONS "-Wa,-I${folder};-Wa,-I${CMAKE_CURRENT_BINARY_DIR}"
    SKIP_PRECOMPILE_HEADERS ON)

  # Only clang-tidy needs this target.
  add_library(braze_standalone OBJECT EXCLUDE_FROM_ALL ${folder}/run.cpp)
  target_compile_options(braze_standalone PRIVATE ${options})
endfunction()
