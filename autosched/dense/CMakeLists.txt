weft_layer(weft_autosched PUBLIC weft_schedule)
