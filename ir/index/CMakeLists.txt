weft_layer(weft_index PUBLIC weft_ir)
