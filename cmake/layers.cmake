# Defines braze_export_folder(), which makes includes follow the link graph.

# braze_export_folder(target)
# Lets `target`, and whatever links it, include the headers of the current top-level folder as
# "folder/header.h". The root of the sources is on no library's include path, so a layer that includes
# one that it does not link, such as one above it, fails to compile.
function(braze_export_folder target)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  set(root ${PROJECT_BINARY_DIR}/layers/${folder})
  file(MAKE_DIRECTORY ${root})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${root}/${folder} SYMBOLIC)
  target_include_directories(${target} PUBLIC ${root})
endfunction()
