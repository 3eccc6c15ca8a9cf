# Device code is pasted into what Weft prints, so the library carries its text.
file(GLOB device_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/runtime/device/*.cuh
     ${PROJECT_SOURCE_DIR}/runtime/gpu/sparse/device/*.cuh)
set(embedded ${device_files} ${PROJECT_SOURCE_DIR}/runtime/sim/abi.h
             ${PROJECT_SOURCE_DIR}/runtime/sim/simulated.cuh
             ${PROJECT_SOURCE_DIR}/runtime/gpu/sparse/kernels.h)
set(table ${CMAKE_CURRENT_BINARY_DIR}/embedded_files.inc)
set(script ${PROJECT_SOURCE_DIR}/cmake/WeftEmbedFiles.cmake)
add_custom_command(
  OUTPUT ${table}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${embedded}" -DROOT=${PROJECT_SOURCE_DIR} -DOUTPUT=${table}
          -P ${script}
  DEPENDS ${embedded} ${script}
  VERBATIM)

weft_layer(weft_toolchain PUBLIC weft_ir PRIVATE ${CMAKE_DL_LIBS})
target_sources(weft_toolchain PRIVATE ${table})
set_source_files_properties(embedded_files.cpp PROPERTIES
                            INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
