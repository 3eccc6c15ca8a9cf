find_path(ISL_INCLUDE_DIR isl/ctx.h REQUIRED)
find_library(ISL_LIBRARY isl REQUIRED)
weft_layer(weft_sets PUBLIC weft_index ${ISL_LIBRARY})
target_include_directories(weft_sets SYSTEM PUBLIC ${ISL_INCLUDE_DIR})
