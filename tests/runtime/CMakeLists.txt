find_package(OpenMP REQUIRED COMPONENTS CXX)
weft_tests(runtime_test weft_runtime OpenMP::OpenMP_CXX)
