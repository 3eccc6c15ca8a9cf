weft_tests(parse_tests weft_parse)
