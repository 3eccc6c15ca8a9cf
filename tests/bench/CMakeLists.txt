# The benchmarks are not part of the build, so this is what keeps their kernels valid.
set(folder ${PROJECT_SOURCE_DIR}/bench)
file(GLOB_RECURSE kernels RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.weft)
foreach(kernel IN LISTS kernels)
  add_test(NAME BenchmarkKernel.IsValid/${kernel} COMMAND weft check ${folder}/${kernel})
endforeach()
