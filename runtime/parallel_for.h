// The runtime's own parallel loops, on the threads that kernels use.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/abi.h"

namespace weft::runtime {

/// Calls `body(begin, end)`, which must not throw, for ranges that together make up [0, count).
template <class Body>
void parallel_for(int64_t count, double nanoseconds, Body body) {
  const weft_rt_worker worker = [](void* closure, weft_rt_work* work) -> int32_t {
    for (std::array<int64_t, 2> range{}; weft_rt_next(work, range.data()) != 0;) {
      (*static_cast<Body*>(closure))(range[0], range[1]);
    }
    return WEFT_OK;
  };
  weft_rt_parallel(worker, &body, 0, count, static_cast<float>(nanoseconds));
}

}  // namespace weft::runtime
