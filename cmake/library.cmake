# Defines braze_add_library(), for the libraries that users link.

include(GNUInstallDirs)

# braze_add_library(target NAME SOURCES...)
# A shared library that exports braze's API alone, known as braze::NAME here and once installed.
function(braze_add_library target name)
  set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
  add_library(${target} SHARED ${ARGN})
  add_library(braze::${name} ALIAS ${target})
  target_link_options(${target} PRIVATE
    LINKER:--version-script=${exports} LINKER:--as-needed LINKER:--gc-sections)
  # Its static objects are never destroyed and its workers never end, so it must stay loaded.
  target_link_libraries(${target} PRIVATE braze_statics)
  target_link_options(${target} PRIVATE LINKER:-z,nodelete)
  # A minor release may add fields to the options, so programs are compiled again for it.
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    INSTALL_RPATH $ORIGIN
    LINK_DEPENDS ${exports})
  install(TARGETS ${target} EXPORT braze)

  # The file finds the rest from its own folder, so an installation can be moved.
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_headers ${folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  string(REPLACE _ - module ${target})
  if(NOT name STREQUAL braze)
    set(requires braze)
  else()
    set(requires "")
  endif()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${module}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
