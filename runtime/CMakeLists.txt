find_package(OpenMP REQUIRED COMPONENTS CXX)

weft_layer(weft_runtime PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
file(GLOB more_sources CONFIGURE_DEPENDS sparse/*.cpp gpu/*.cpp gpu/sparse/*.cpp)
target_sources(weft_runtime PRIVATE ${more_sources})
target_include_directories(weft_runtime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
# Without exceptions it needs nothing of the C++ library, so a C compiler can link it.
target_compile_options(weft_runtime PRIVATE -O2 -fno-exceptions -fno-rtti)
# So that its loops over lanes are unrolled, and their counts stay in registers.
set_source_files_properties(sparse/key_sorter.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_subdirectory(io)
add_subdirectory(sim)
