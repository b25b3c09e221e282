add_subdirectory(scalar)
add_subdirectory(cpu)
