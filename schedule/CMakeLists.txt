weft_layer(weft_schedule PUBLIC weft_index weft_sets PRIVATE weft_interpreter)
file(GLOB nested_sources CONFIGURE_DEPENDS recurrence/*.cpp rewrite/*.cpp)
target_sources(weft_schedule PRIVATE ${nested_sources})
