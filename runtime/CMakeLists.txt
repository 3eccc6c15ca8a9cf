find_package(OpenMP REQUIRED COMPONENTS CXX)

weft_layer(weft_runtime PRIVATE OpenMP::OpenMP_CXX)
target_include_directories(weft_runtime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Without exceptions it needs nothing of the C++ library, so a C compiler can link it.
target_compile_options(weft_runtime PRIVATE -O2 -fno-exceptions -fno-rtti)

add_subdirectory(io)
