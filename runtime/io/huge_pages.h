// Large vectors without a page fault for every few thousand bytes.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace weft::io {

template <class T>
void reserve_in_huge_pages(std::vector<T>& vector, size_t count) {
  constexpr size_t huge_page_bytes = size_t{2} << 20;
  vector.reserve(count);
  if (const size_t bytes = count * sizeof(T); bytes >= 2 * huge_page_bytes) {
    const size_t skipped = -reinterpret_cast<uintptr_t>(vector.data()) % huge_page_bytes;
    madvise(reinterpret_cast<char*>(vector.data()) + skipped,
            (bytes - skipped) / huge_page_bytes * huge_page_bytes, MADV_HUGEPAGE);
  }
}

}  // namespace weft::io
