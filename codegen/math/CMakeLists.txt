weft_layer(weft_math PUBLIC weft_ir)
