weft_tests(schedule_tests Weft::weft weft_driver weft_parse)
