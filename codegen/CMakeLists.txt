add_subdirectory(entry)
add_subdirectory(math)
add_subdirectory(llvm)
