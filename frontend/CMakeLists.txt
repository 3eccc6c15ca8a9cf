add_subdirectory(parse)
add_subdirectory(check)
