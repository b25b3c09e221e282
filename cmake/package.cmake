# Installs the headers and the CMake package, and describes the .deb and the tarball to CPack.

include(CMakePackageConfigHelpers)

install(DIRECTORY include/braze TYPE INCLUDE)
install(DIRECTORY docs/ TYPE DOC)
braze_install_notices(${CMAKE_INSTALL_DOCDIR}/notices Unspecified ${braze_compiled_in})

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/braze)
install(EXPORT braze NAMESPACE braze:: FILE brazeTargets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(brazeConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/brazeConfig.cmake cmake/export.cmake ${PROJECT_BINARY_DIR}/brazeConfigVersion.cmake
  DESTINATION ${package_folder})

# Nothing is stripped: gdb learns of kernels through two symbols that are not exported.
if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The braze maintainers")
  set(CPACK_PACKAGE_DESCRIPTION "braze fuses graphs of tensor operations, and compiles them in the calling
process. This package holds its libraries, headers and command.")
  set(CPACK_PACKAGE_FILE_NAME braze-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
  set(CPACK_VERBATIM_VARIABLES ON)
  include(CPack)
endif()
