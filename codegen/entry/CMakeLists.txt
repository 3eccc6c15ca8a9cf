weft_layer(weft_entry PUBLIC weft_ir PRIVATE weft_runtime ${CMAKE_DL_LIBS})
