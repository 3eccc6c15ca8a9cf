add_subdirectory(dense)
