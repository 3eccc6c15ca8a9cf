weft_layer(weft_sparse PUBLIC weft_index PRIVATE weft_runtime)
