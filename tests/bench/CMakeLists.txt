# The benchmarks are not part of the build, so this is what keeps their kernels valid.
set(folder ${PROJECT_SOURCE_DIR}/bench)
file(GLOB_RECURSE kernels RELATIVE ${folder} CONFIGURE_DEPENDS ${folder}/*.weft)
foreach(kernel IN LISTS kernels)
  add_test(NAME BenchmarkKernel.IsValid/${kernel} COMMAND weft check ${folder}/${kernel})
endforeach()

find_package(Python3 3.11 QUIET COMPONENTS Interpreter)
if(Python3_FOUND)
  add_test(NAME ConvolutionSweep.Files
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/sweep_test.py)
  add_test(NAME Benchmarks.Standings
           COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/standings_test.py)
  set_tests_properties(ConvolutionSweep.Files Benchmarks.Standings
                       PROPERTIES ENVIRONMENT PYTHONPATH=${folder})
endif()
