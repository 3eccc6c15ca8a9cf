add_subdirectory(parse)
add_subdirectory(check)
add_subdirectory(range)
add_subdirectory(graph)
