weft_tests(gpu_tests weft_commands weft_driver weft_interpreter weft_io weft_sim weft_toolchain)

# The text of each app's kernel is written when the app is built.
file(GLOB apps CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/apps ${PROJECT_SOURCE_DIR}/apps/*/main.cpp)
list(TRANSFORM apps REPLACE "/main\\.cpp$" "")
list(JOIN apps "\",\"" names)
target_compile_definitions(gpu_tests PRIVATE WEFT_APPS="${names}"
                           WEFT_APP_KERNELS="${PROJECT_BINARY_DIR}/apps/weft_kernels")
add_dependencies(gpu_tests ${apps})
