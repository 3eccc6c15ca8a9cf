weft_tests(query_tests Weft::weft weft_fuzzing)
