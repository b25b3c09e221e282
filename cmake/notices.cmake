# Defines braze_install_notices(), and lists the Debian packages whose code ends up in braze's files.

set(braze_compiled_in
  libcli11-dev libdlpack-dev libfmt-dev libxxhash-dev llvm-22-dev nlohmann-json3-dev)
# A wheel also holds these shared libraries.
set(braze_bundled libboost-context1.74.0 libonnx-dev libprotobuf-dev libzstd-dev)

# braze_install_notices(folder component packages...)
# Installs each package's copyright file under its name, and the licence that those only refer to.
function(braze_install_notices folder component)
  list(TRANSFORM ARGN REPLACE "(.+)" "/usr/share/doc/\\1/copyright" OUTPUT_VARIABLE files)
  list(APPEND files /usr/share/common-licenses/Apache-2.0)
  list(APPEND ARGN Apache-2.0)
  foreach(file name IN ZIP_LISTS files ARGN)
    if(EXISTS ${file})
      file(REAL_PATH ${file} file)
      install(FILES ${file} DESTINATION ${folder} RENAME ${name} COMPONENT ${component})
    else()
      message(STATUS "braze: there is no ${file}, so an installation will lack that notice")
    endif()
  endforeach()
endfunction()
