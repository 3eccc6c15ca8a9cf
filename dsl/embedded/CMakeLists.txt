weft_layer(weft_dsl PUBLIC weft_runtime PRIVATE weft_driver weft_parse weft_io)
target_include_directories(weft_dsl PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/dsl/include>)
target_compile_features(weft_dsl PUBLIC cxx_std_20)

# The operators are written in the language, and a kernel that is loaded may import them.
file(GLOB operators CONFIGURE_DEPENDS ../ops/*.cpp)
target_sources(weft_dsl PRIVATE ${operators})
