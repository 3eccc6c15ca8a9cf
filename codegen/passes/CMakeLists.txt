weft_layer(weft_passes PUBLIC weft_schedule PRIVATE weft_lower)
