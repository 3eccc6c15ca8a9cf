add_subdirectory(entry)
