weft_layer(weft_interpreter PUBLIC weft_ir weft_io)
