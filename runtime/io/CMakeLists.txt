find_package(ZLIB REQUIRED)

weft_layer(weft_io PUBLIC weft_runtime PRIVATE fmt::fmt ZLIB::ZLIB)
# Reading a large text file is all in these loops.
set_source_files_properties(entry_lines.cpp entries.cpp sparse_array.cpp
                            PROPERTIES COMPILE_OPTIONS -O3)
