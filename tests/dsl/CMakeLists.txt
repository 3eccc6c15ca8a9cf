weft_tests(dsl_tests Weft::weft)
