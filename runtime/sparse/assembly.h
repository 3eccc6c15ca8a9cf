// A sparse tensor that is being computed, and then the tensor itself.
#pragma once

#include <atomic>
#include <cstdint>

#include "runtime/sparse/fibers.h"
#include "runtime/sparse/per_thread.h"
#include "runtime/sparse_abi.h"

namespace weft::runtime {

/// What one thread has added to an assembly.
struct Writer : weft_rt_fiber {
  const weft_sparse* tensor = nullptr;
  int64_t* mark = nullptr;       // Of the open fiber. Null until one has been opened.
  int64_t* last_mark = nullptr;  // The last that leaves room for one after it.
  Fibers fibers;
};

}  // namespace weft::runtime

/// One that was discarded stays in its arena, and its thread's next assembly takes its place.
struct weft_rt_assembly {
  weft::runtime::PerThread<weft::runtime::Writer> writers;
  weft::runtime::Dimensions dimensions{};
  weft_sparse tensor{};
  uint64_t fill = 0;
  bool runs_along_last_level = false;  // So fibers that come in order need no sorting.
  std::atomic<bool> is_discarded = false;
  weft::runtime::Storage storage;
};
