// Accesses of global and shared memory. Each is tested for range, alignment and races, and counted.
#pragma once

#include "runtime/sim/abi.h"

namespace weft::sim {

/// For 1, 2, 4, 8 and 16 bytes.
template <int Bytes>
const void* load(Place from);
template <int Bytes>
void store(Place to, const void* value);

void* update(Place element, int bytes);

/// A copy changes shared memory only when its thread has committed it and waits.
void start_copy(Place to, Place from, int bytes);
void commit_copies(Launch* launch);
void wait_for_copies(Launch* launch);

}  // namespace weft::sim
