file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
add_library(weft_fuzzing STATIC ${sources} ${PROJECT_SOURCE_DIR}/tools/known_entries.cpp)
# Its time goes in the compiler and the interpreter, so it is itself built without optimization.
target_compile_options(weft_fuzzing PUBLIC -O0)
target_link_libraries(weft_fuzzing PUBLIC weft_driver weft_interpreter weft_io weft_parse weft_sim
                      weft_toolchain)
weft_enable_warnings(weft_fuzzing)

add_executable(weft-fuzz main.cpp)
target_link_libraries(weft-fuzz PRIVATE weft_fuzzing)
weft_enable_warnings(weft-fuzz)

# About a minute. The count keeps a faster machine from going on to other seeds.
add_test(NAME Fuzz.ASeededMinuteAgrees COMMAND weft-fuzz --seed 1 --cases 1000 --seconds 60)
set_tests_properties(Fuzz.ASeededMinuteAgrees PROPERTIES TIMEOUT 600)
add_test(NAME Fuzz.GpuCasesAgree COMMAND weft-fuzz --gpu --seed 1 --cases 150 --seconds 30)
set_tests_properties(Fuzz.GpuCasesAgree PROPERTIES TIMEOUT 600)

# Trials that once failed.
file(GLOB found CONFIGURE_DEPENDS found/*.weft)
foreach(trial IN LISTS found)
  cmake_path(GET trial STEM name)
  add_test(NAME Fuzz.Found.${name} COMMAND weft-fuzz --replay ${trial})
endforeach()
