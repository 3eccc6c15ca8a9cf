find_package(CLI11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft ${sources})
target_compile_definitions(weft PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft PRIVATE
  weft_driver weft_interpreter weft_io weft_parse CLI11::CLI11 OpenMP::OpenMP_CXX)
weft_enable_warnings(weft)
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(request.cpp PROPERTIES COMPILE_OPTIONS -O0)
