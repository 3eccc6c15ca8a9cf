weft_tests(io_test weft_io)
