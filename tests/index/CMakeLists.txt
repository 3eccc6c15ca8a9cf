weft_tests(index_tests weft_index weft_parse)
