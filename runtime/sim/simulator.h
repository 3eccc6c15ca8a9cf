// Controls the simulated device, of which a process has one. Programs reach the device itself
// through weft_rt_simulated_driver() in runtime/gpu/driver.h. See docs/simulator.md.
#pragma once

#include "runtime/sim/counts.h"
#include "runtime/sim/order.h"

namespace weft::sim {

/// For later launches. At first it is what WEFT_SIM_ORDER says, or else forward.
void set_order(Order order);

/// Starts from zero. Kernels run two or three times slower while they are counted.
void start_counting();

Counts stop_counting();

/// How many allocations have not been freed.
int64_t live_allocations();

}  // namespace weft::sim
