find_package(CLI11 REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB sources CONFIGURE_DEPENDS *.cpp report/*.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(weft_commands STATIC ${sources})
target_compile_definitions(weft_commands PRIVATE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_commands
  PUBLIC weft_parse weft_dsl
  PRIVATE weft_driver weft_toolchain weft_interpreter weft_io CLI11::CLI11 OpenMP::OpenMP_CXX)
weft_enable_warnings(weft_commands)
# CLI11 is slow to optimize, and runs once.
set_source_files_properties(request.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(weft main.cpp)
target_link_libraries(weft PRIVATE weft_commands)
weft_enable_warnings(weft)
add_executable(Weft::compiler ALIAS weft)

add_subdirectory(generator)
