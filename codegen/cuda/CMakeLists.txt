weft_layer(weft_cuda PUBLIC weft_lower PRIVATE weft_passes weft_math weft_entry)
