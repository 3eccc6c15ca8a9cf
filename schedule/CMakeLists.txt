weft_layer(weft_schedule PUBLIC weft_index)
