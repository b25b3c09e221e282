# The libraries need no other package.
include(${CMAKE_CURRENT_LIST_DIR}/brazeTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/export.cmake)
