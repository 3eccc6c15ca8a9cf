#include "runtime/stage_marker.h"

int32_t* weft_rt_stage_marker() {
  alignas(64) thread_local int32_t marker = 0;
  return &marker;
}
