weft_layer(weft_driver PUBLIC weft_runtime weft_schedule)
foreach(layer weft_check weft_range weft_lower weft_llvm weft_entry weft_autosched)
  target_link_libraries(weft_driver PUBLIC $<TARGET_NAME_IF_EXISTS:${layer}>)
endforeach()

add_subdirectory(embedded)
add_library(Weft::weft ALIAS weft_dsl)
add_library(Weft::runtime ALIAS weft_runtime)
