weft_layer(weft_ir PUBLIC fmt::fmt)
add_subdirectory(interpreter)
