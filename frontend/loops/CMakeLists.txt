weft_layer(weft_loops PUBLIC weft_ir PRIVATE weft_check weft_range weft_schedule)
