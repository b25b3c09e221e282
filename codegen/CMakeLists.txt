add_subdirectory(scalar)
