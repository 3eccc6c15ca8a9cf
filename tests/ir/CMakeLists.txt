weft_tests(ir_tests weft_index)
