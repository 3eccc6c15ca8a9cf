weft_tests(autosched_tests Weft::weft weft_driver weft_parse)
