// The memory that one pointer may reach.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "runtime/sim/abi.h"
#include "runtime/sim/counts.h"
#include "runtime/sim/races.h"

namespace weft::sim {

struct Region {
  std::byte* data = nullptr;  // At offset 0: the start of the allocation, or of shared memory.
  int64_t begin = 0;
  int64_t end = 0;
  bool is_observed = false;  // Accesses are counted, or tested for races.

  Launch* launch = nullptr;
  std::string_view name;
  int element_bytes = 1;
  Shadow shadow;                   // Without cells if the launch cannot write here.
  const char* unusable = nullptr;  // What the pointer is instead, if it reaches nothing.

  Space space() const { return shadow.is_shared ? Space::Shared : Space::Global; }
};

}  // namespace weft::sim
