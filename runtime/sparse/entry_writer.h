// Adding entries to an assembly one at a time, from C++.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "runtime/sparse/assembly.h"

namespace weft::runtime {

/// For one thread. `Value` is an unsigned type as wide as the values.
template <class Index, class Value>
class EntryWriter {
 public:
  explicit EntryWriter(weft_rt_assembly& assembly) : assembly_(assembly) {}

  void add(const int64_t* point, Value value) {
    if (has_failed_ || !move_to(point) ||
        (fiber_->count == fiber_->capacity && weft_rt_grow_fiber(fiber_) != WEFT_OK)) {
      has_failed_ = true;
      return;
    }
    const int64_t coordinate = point[assembly_.dimensions[assembly_.tensor.ndim - 1]];
    static_cast<Index*>(fiber_->coordinates)[fiber_->count] = static_cast<Index>(coordinate);
    static_cast<Value*>(fiber_->values)[fiber_->count++] = value;
  }

  /// As `weft_rt_finish_assembly`, and it reports memory that ran out earlier.
  int32_t finish(weft_sparse* output) {
    return has_failed_ ? WEFT_OUT_OF_MEMORY : weft_rt_finish_assembly(&assembly_, output);
  }

 private:
  bool move_to(const int64_t* point) {
    bool is_in_fiber = fiber_ != nullptr;
    for (int key = 1; is_in_fiber && key < assembly_.tensor.ndim; ++key) {
      is_in_fiber = static_cast<Writer*>(fiber_)->mark[key] == point[assembly_.dimensions[key - 1]];
    }
    if (!is_in_fiber) {
      fiber_ = weft_rt_open_fiber(&assembly_, point);
    }
    return fiber_ != nullptr;
  }

  weft_rt_assembly& assembly_;
  weft_rt_fiber* fiber_ = nullptr;
  bool has_failed_ = false;
};

}  // namespace weft::runtime
