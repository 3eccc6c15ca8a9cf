file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(weft-fuzz ${sources})
# Its time goes in the compiler and the interpreter, so it is itself built without optimization.
target_compile_options(weft-fuzz PRIVATE -O0)
target_link_libraries(weft-fuzz PRIVATE weft_driver weft_interpreter weft_io weft_parse)
weft_enable_warnings(weft-fuzz)

# About a minute. The count keeps a faster machine from going on to other seeds.
add_test(NAME Fuzz.ASeededMinuteAgrees COMMAND weft-fuzz --seed 1 --cases 1000 --seconds 60)
set_tests_properties(Fuzz.ASeededMinuteAgrees PROPERTIES TIMEOUT 600)
