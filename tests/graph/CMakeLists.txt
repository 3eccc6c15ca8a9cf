weft_tests(graph_tests Weft::weft weft_driver weft_parse)
