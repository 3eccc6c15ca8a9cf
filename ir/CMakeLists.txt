weft_layer(weft_ir PUBLIC fmt::fmt)
add_subdirectory(index)
add_subdirectory(sets)
add_subdirectory(interpreter)
