weft_layer(weft_lower PUBLIC weft_schedule weft_runtime)
