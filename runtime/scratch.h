// Objects in scratch memory. The runtime cannot use `new`, which needs the C++ library.
#pragma once

#include <memory>
#include <utility>

#include "runtime/abi.h"

namespace weft::runtime {

/// Whether all memory should come from `weft_rt_allocate`, so that the caller's hook sees it.
bool has_custom_allocator();

/// Null if memory ran out.
template <class T, class... Arguments>
T* create(Arguments&&... arguments) {
  void* memory = weft_rt_allocate(sizeof(T));
  return memory == nullptr ? nullptr : new (memory) T(std::forward<Arguments>(arguments)...);
}

/// Accepts null.
template <class T>
void destroy(T* object) {
  if (object != nullptr) {
    std::destroy_at(object);
    weft_rt_free(object);
  }
}

}  // namespace weft::runtime
