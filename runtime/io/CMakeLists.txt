weft_layer(weft_io PUBLIC weft_runtime PRIVATE fmt::fmt)
