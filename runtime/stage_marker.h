// Where code that was compiled for profiling writes the number of the stage that it is in.
#pragma once

#include <cstdint>

/// This thread's own. It is written and read atomically.
extern "C" int32_t* weft_rt_stage_marker();
