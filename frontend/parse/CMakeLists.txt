find_package(Boost 1.74 CONFIG REQUIRED)
weft_layer(weft_parse PUBLIC weft_ir weft_schedule PRIVATE Boost::headers)
