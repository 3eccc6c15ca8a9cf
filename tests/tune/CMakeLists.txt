weft_tests(weft_tune_tests weft_tune weft_driver weft_parse Weft::weft)
