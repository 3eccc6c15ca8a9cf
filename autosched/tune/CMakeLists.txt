weft_layer(weft_tune PUBLIC weft_autosched_base weft_io PRIVATE weft_parse)
