weft_layer(weft_check PUBLIC weft_ir)
