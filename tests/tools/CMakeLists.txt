weft_tests(weft_tools_tests weft_commands weft_check weft_io fmt::fmt)
target_compile_definitions(weft_tools_tests PRIVATE WEFT_COMMAND="$<TARGET_FILE:weft>")
add_dependencies(weft_tools_tests weft)
