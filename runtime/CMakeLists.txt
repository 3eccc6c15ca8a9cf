# This file is installed with the runtime's sources, which a project that cross-compiles builds for
# its own target. So it can count on nothing else of Weft's build.
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS *.cpp sparse/*.cpp gpu/*.cpp gpu/sparse/*.cpp)
add_library(weft_runtime STATIC ${sources})
add_library(Weft::runtime ALIAS weft_runtime)
set_target_properties(weft_runtime PROPERTIES CXX_STANDARD 20 POSITION_INDEPENDENT_CODE ON)
cmake_path(GET CMAKE_CURRENT_SOURCE_DIR PARENT_PATH root)
target_include_directories(weft_runtime PUBLIC
  "$<BUILD_INTERFACE:${root}>" "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_link_libraries(weft_runtime PRIVATE OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
if(COMMAND weft_enable_warnings)
  weft_enable_warnings(weft_runtime)
endif()
# Without exceptions and assertions it needs nothing of the C++ library, so a C compiler can link it.
target_compile_options(weft_runtime PRIVATE -O2 -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS)
# A sanitizer's checks keep Clang from vectorizing as `omp simd` asks.
set_source_files_properties(sparse/key_sorter.cpp sparse/order.cpp PROPERTIES COMPILE_FLAGS
                            $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# So that its loops over lanes are unrolled, and their counts stay in registers.
set_source_files_properties(sparse/key_sorter.cpp PROPERTIES COMPILE_OPTIONS -O3)
