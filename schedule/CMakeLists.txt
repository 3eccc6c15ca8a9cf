weft_layer(weft_schedule PUBLIC weft_index weft_sets PRIVATE weft_interpreter)
file(GLOB recurrence_sources CONFIGURE_DEPENDS recurrence/*.cpp)
target_sources(weft_schedule PRIVATE ${recurrence_sources})
