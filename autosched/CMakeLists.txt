add_subdirectory(base)
add_subdirectory(dense)
add_subdirectory(sparse)
add_subdirectory(tune)
