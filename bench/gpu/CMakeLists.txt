# The folder that `./dev gpu` writes. It configures this project itself, and installs it there.
cmake_minimum_required(VERSION 3.25)
project(WeftGpuSuite LANGUAGES C CXX)

set(WEFT_TARGET cuda CACHE STRING "cuda, or cuda-sim to try the folder without a GPU")
set(CMAKE_CXX_STANDARD 20)
find_package(Weft REQUIRED)
find_package(CUDAToolkit QUIET)
cmake_path(ABSOLUTE_PATH CMAKE_CURRENT_SOURCE_DIR NORMALIZE OUTPUT_VARIABLE here)
cmake_path(SET root NORMALIZE "${here}/../..")

# Only the C library and NVIDIA's driver need be where the programs run.
add_link_options(-s -static-libstdc++ -static-libgcc LINKER:--as-needed)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib")

add_library(device STATIC device.cpp)
target_include_directories(device PUBLIC ${root})
target_link_libraries(device PUBLIC Weft::runtime)
if(WEFT_TARGET STREQUAL "cuda-sim")
  target_compile_definitions(device PRIVATE WEFT_SIMULATED)
  target_link_libraries(device PUBLIC Weft::simulator)
endif()

# Each app is its own main.cpp. The header that it includes for its kernel is app_header.h.in.
file(GLOB mains CONFIGURE_DEPENDS ${root}/apps/*/main.cpp)
set(sizes_of_gated_resnet SIZES Q=8 C=16)  # For any size, its 31 kernels take minutes to compile.
foreach(main IN LISTS mains)
  cmake_path(GET main PARENT_PATH folder)
  cmake_path(GET folder FILENAME name)
  file(GLOB source ${folder}/kernel.weft ${folder}/kernel.cpp)
  set(schedule ${folder}/gpu.weft)
  if(NOT EXISTS ${schedule})
    set(schedule ${PROJECT_BINARY_DIR}/${name}/automatic.weft)
    file(CONFIGURE OUTPUT ${schedule} CONTENT "schedule ${name} {\n}\n")
  endif()
  weft_add_kernel(${name} SOURCE ${source} SCHEDULE ${schedule} TARGETS ${WEFT_TARGET}
                  ${sizes_of_${name}})
  configure_file(app_header.h.in ${name}/${name}.h @ONLY)

  add_executable(${name}_app ${main})
  set_target_properties(${name}_app PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY apps)
  target_include_directories(${name}_app PRIVATE ${PROJECT_BINARY_DIR}/${name} ${root}/apps)
  target_link_libraries(${name}_app PRIVATE ${name} device)
  install(TARGETS ${name}_app DESTINATION apps)
endforeach()

add_executable(compare compare.cpp cases.cpp models.cpp peers.cpp)
target_link_libraries(compare PRIVATE device ${CMAKE_DL_LIBS})
if(CUDAToolkit_FOUND)
  target_include_directories(compare SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()
install(TARGETS compare DESTINATION bin)

# The estimates are the sizes in cases.cpp. The code is for any size.
function(add_timed_kernel name)
  weft_add_kernel(timed_${name} SOURCE kernels.weft KERNEL timed_${name} TARGETS ${WEFT_TARGET}
                  ESTIMATES ${ARGN})
  target_link_libraries(compare PRIVATE timed_${name})
endfunction()
add_timed_kernel(rmsnorm N=16384 D=4096)
add_timed_kernel(softmax N=16384 D=4096)
add_timed_kernel(transpose N=8192 D=8192)
add_timed_kernel(sgemm M=4096 N=4096 K=4096)
add_timed_kernel(hgemm M=4096 N=4096 K=4096)
add_timed_kernel(spmv M=1048576 K=1048576)
add_timed_kernel(spmm M=262144 K=262144 N=64)

# Each model is built twice: as it is scheduled, and the same without `persistent`.
function(add_timed_model name)
  weft_add_kernel(timed_${name} SOURCE models.weft KERNEL timed_${name} TARGETS ${WEFT_TARGET}
                  ESTIMATES ${ARGN})
  list(TRANSFORM ARGN PREPEND --estimate= OUTPUT_VARIABLE estimates)
  set(schedule ${PROJECT_BINARY_DIR}/stepped_${name}.weft)
  add_custom_command(OUTPUT ${schedule}
    COMMAND Weft::compiler schedule ${here}/models.weft --kernel stepped_${name}
            --target ${WEFT_TARGET} ${estimates} -o ${schedule}
    COMMAND sed -i "s/[.]persistent()/.compute_root()/" ${schedule}
    DEPENDS models.weft Weft::compiler VERBATIM)
  weft_add_kernel(stepped_${name} SOURCE models.weft KERNEL stepped_${name} SCHEDULE ${schedule}
                  TARGETS ${WEFT_TARGET})
  target_link_libraries(compare PRIVATE timed_${name} stepped_${name})
endfunction()
add_timed_model(nasrnn T=1000 H=256)
add_timed_model(seq2seq T=50 H=256 V=3797)
add_timed_model(autoencoder N=127 H=512)

install(PROGRAMS run DESTINATION .)
install(FILES time_pytorch.py DESTINATION bin)
install(CODE [[
  file(GLOB programs "${CMAKE_INSTALL_PREFIX}/apps/*" "${CMAKE_INSTALL_PREFIX}/bin/compare")
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES ${programs} RESOLVED_DEPENDENCIES_VAR libraries
       PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|m|dl|pthread|rt)\\.so")
  file(INSTALL ${libraries} DESTINATION "${CMAKE_INSTALL_PREFIX}/lib" FOLLOW_SYMLINK_CHAIN)
]])
