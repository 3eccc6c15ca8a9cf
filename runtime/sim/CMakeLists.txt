set(Boost_USE_STATIC_LIBS ON)  # So that a simulated program needs no Boost where it runs.
find_package(Boost REQUIRED COMPONENTS context)

weft_layer(weft_sim PUBLIC weft_runtime PRIVATE Boost::context fmt::fmt ${CMAKE_DL_LIBS})
# A simulated kernel spends most of its time in these.
set_source_files_properties(accesses.cpp block.cpp fibers.cpp instructions.cpp races.cpp tally.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
set_source_files_properties(tensor_cores.cpp PROPERTIES COMPILE_OPTIONS -O3)
# A fiber may outlive the thread that started it, so its frames must be on its own stack.
if(CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
  target_compile_options(weft_sim PRIVATE -fsanitize-address-use-after-return=never)
endif()
