# What a test needs to build a project of its own against this build tree.
add_library(weft_test_project INTERFACE)
target_include_directories(weft_test_project INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_definitions(weft_test_project INTERFACE
  WEFT_BUILD_DIR="${PROJECT_BINARY_DIR}" WEFT_CXX="${CMAKE_CXX_COMPILER}"
  WEFT_CC="${CMAKE_C_COMPILER}" WEFT_CXX_FLAGS="${CMAKE_CXX_FLAGS}")
add_dependencies(weft_test_project weft_generator weft)

weft_tests(cmake_tests weft_test_project)
