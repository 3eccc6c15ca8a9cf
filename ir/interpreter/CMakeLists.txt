find_package(Threads REQUIRED)
weft_layer(weft_interpreter PUBLIC weft_ir PRIVATE Threads::Threads)
