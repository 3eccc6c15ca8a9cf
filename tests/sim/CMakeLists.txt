weft_tests(sim_tests weft_sim weft_toolchain)
