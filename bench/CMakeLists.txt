# A project of its own, which run.py configures, so that the main build needs none of the peers.
cmake_minimum_required(VERSION 3.25)
project(WeftBench LANGUAGES CXX)

set(WEFT_BUILD "" CACHE PATH "The folder in which Weft was built")
set(WEFT_PEERS "" CACHE PATH "The environment that holds the peers")
set(CMAKE_CXX_STANDARD 20)
find_package(benchmark REQUIRED)
find_package(OpenMP REQUIRED)

add_library(runtime INTERFACE)
target_include_directories(runtime INTERFACE ../runtime/include)
target_link_libraries(runtime INTERFACE ${WEFT_BUILD}/runtime/libweft_runtime.a OpenMP::OpenMP_CXX)

set(generated ${PROJECT_BINARY_DIR}/kernels)
file(GLOB kernels CONFIGURE_DEPENDS kernels/*.weft)
foreach(source IN LISTS kernels)
  get_filename_component(name ${source} NAME_WE)
  add_custom_command(
    OUTPUT ${generated}/${name}.o ${generated}/${name}.h
    COMMAND ${WEFT_BUILD}/bin/weft compile ${source} -o ${generated}
    DEPENDS ${source} ${WEFT_BUILD}/bin/weft
    VERBATIM)
  list(APPEND objects ${generated}/${name}.o)
endforeach()

# Shared, so that the script that times PyTorch calls the very same code.
add_library(kernels SHARED ${objects})
set_target_properties(kernels PROPERTIES LINKER_LANGUAGE CXX)
target_include_directories(kernels INTERFACE ${generated})
target_link_libraries(kernels PUBLIC runtime)

add_executable(weft-bench harness/blas.cpp harness/limits.cpp harness/main.cpp harness/ours.cpp
  harness/problem.cpp harness/rounds.cpp)
target_include_directories(weft-bench PRIVATE ..)
target_compile_options(weft-bench PRIVATE -O2 -Wall -Wextra -Wno-missing-field-initializers)
set_source_files_properties(harness/limits.cpp PROPERTIES
  COMPILE_OPTIONS "-march=native;-ffp-contract=fast")
target_link_libraries(weft-bench PRIVATE kernels benchmark::benchmark ${CMAKE_DL_LIBS})

if(EXISTS ${WEFT_PEERS}/include/dnnl.hpp)
  target_sources(weft-bench PRIVATE harness/onednn.cpp)
  target_compile_definitions(weft-bench PRIVATE WEFT_HAS_ONEDNN)
  set_source_files_properties(harness/onednn.cpp PROPERTIES
    COMPILE_OPTIONS "-idirafter${WEFT_PEERS}/include")
  # This oneDNN needs its environment's C++ library, and with that comes the environment's OpenMP.
  target_link_options(weft-bench PRIVATE -L${WEFT_PEERS}/lib LINKER:-rpath,${WEFT_PEERS}/lib)
  target_link_libraries(weft-bench PRIVATE dnnl)
endif()
