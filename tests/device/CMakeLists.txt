weft_tests(device_tests Weft::weft weft_driver weft_parse weft_sim weft_toolchain weft_test_project)

find_package(CUDAToolkit QUIET)
if(CUDAToolkit_FOUND AND TARGET CUDA::cuda_driver)
  target_include_directories(device_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(device_tests PRIVATE
    WEFT_DRIVER_LIBRARY="$<TARGET_FILE:CUDA::cuda_driver>")
endif()
