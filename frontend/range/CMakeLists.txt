find_path(ISL_INCLUDE_DIR isl/ctx.h REQUIRED)
find_library(ISL_LIBRARY isl REQUIRED)

weft_layer(weft_range PUBLIC weft_ir PRIVATE weft_check ${ISL_LIBRARY})
target_include_directories(weft_range SYSTEM PRIVATE ${ISL_INCLUDE_DIR})
