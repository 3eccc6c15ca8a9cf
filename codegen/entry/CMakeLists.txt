weft_layer(weft_entry PUBLIC weft_sparse PRIVATE weft_runtime ${CMAKE_DL_LIBS})
