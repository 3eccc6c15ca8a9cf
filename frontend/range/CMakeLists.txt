weft_layer(weft_range PUBLIC weft_ir PRIVATE weft_check weft_sets)
