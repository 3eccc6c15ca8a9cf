find_package(Threads REQUIRED)
weft_layer(weft_interpreter PUBLIC weft_ir weft_io PRIVATE Threads::Threads)
