weft_tests(llvm_tests weft_llvm weft_math weft_runtime weft_interpreter)
target_compile_definitions(llvm_tests PRIVATE WEFT_COMMAND="$<TARGET_FILE:weft>")
add_dependencies(llvm_tests weft)
