# braze_export(target MODEL file [NAME name] [DIMS NAME=N|NAME=LO:HI...] [SHAPES NAME=SHAPE...]
#              [CPUS cpu...] [OPTIONS option...] [DEPENDS file...])
#
# Runs `braze export` during the build, and makes `target` a library to link. The C function is named
# as the target is, unless NAME says otherwise. OPTIONS go to the command, whose relative paths start
# in the current source folder. The model is exported again when it, a file named after it such as
# model.onnx.data, or one of DEPENDS changes. The target's property BRAZE_WEIGHTS has the path of the
# weights file.
function(braze_export target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "MODEL;NAME" "DIMS;SHAPES;CPUS;OPTIONS;DEPENDS")
  if(NOT DEFINED arg_MODEL OR DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "braze_export: expected a target, MODEL and a file, and then only NAME, DIMS, "
      "SHAPES, CPUS, OPTIONS and DEPENDS")
  endif()
  if(CMAKE_CROSSCOMPILING AND NOT DEFINED arg_CPUS)
    message(FATAL_ERROR "braze_export: a cross build must name its CPUS, such as armv8-a or x86-64-v3")
  endif()
  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER ${target} arg_NAME)
  endif()
  cmake_path(ABSOLUTE_PATH arg_MODEL)
  foreach(data IN ITEMS ${arg_MODEL}.data ${arg_MODEL}_data)
    if(EXISTS ${data})
      list(APPEND arg_DEPENDS ${data})
    endif()
  endforeach()
  list(TRANSFORM arg_DIMS PREPEND --dim=)
  list(TRANSFORM arg_SHAPES PREPEND --shape=)
  list(TRANSFORM arg_CPUS PREPEND --cpu=)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}-export)
  set(archive ${folder}/lib${arg_NAME}.a)
  set(weights ${folder}/${arg_NAME}.weights)
  add_custom_command(OUTPUT ${archive} ${weights} ${folder}/${arg_NAME}.h
    COMMAND braze::command export ${arg_MODEL} --name ${arg_NAME} --output-dir ${folder}
            ${arg_DIMS} ${arg_SHAPES} ${arg_CPUS} ${arg_OPTIONS}
    DEPENDS braze::command ${arg_MODEL} ${arg_DEPENDS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Exporting ${arg_NAME}"
    VERBATIM)
  add_custom_target(${target}-files DEPENDS ${archive})

  add_library(${target} INTERFACE)
  add_dependencies(${target} ${target}-files)
  target_include_directories(${target} INTERFACE ${folder})
  target_link_libraries(${target} INTERFACE ${archive})
  set_target_properties(${target} PROPERTIES BRAZE_WEIGHTS ${weights})
endfunction()
