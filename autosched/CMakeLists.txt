add_subdirectory(dense)
add_subdirectory(sparse)
