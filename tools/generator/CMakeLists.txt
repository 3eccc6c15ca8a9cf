weft_layer(weft_generator PUBLIC weft_dsl PRIVATE weft_commands)
add_library(Weft::generator ALIAS weft_generator)
