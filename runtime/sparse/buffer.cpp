#include "runtime/sparse/buffer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cinttypes>
#include <cstring>

#include "runtime/error.h"
#include "runtime/scratch.h"

namespace weft::runtime {
namespace {

constexpr size_t least_mapped_bytes = size_t{64} << 10;  // A multiple of every page size.
constexpr size_t huge_page_bytes = size_t{2} << 20;
/// The system may take back a cached block of this size whenever it runs short.
constexpr size_t least_lent_bytes = size_t{32} << 20;

struct Mapping {
  void* data = nullptr;
  size_t bytes = 0;
  Use use = Use::Fixed;
};

/// Holds an eighth of the machine's memory at most.
class MappingCache {
 public:
  /// The newest that suits, or an empty one.
  Mapping take(Use use, size_t bytes) {
    Mapping found;
    if (try_lock()) {
      for (size_t position = count_; position > 0 && found.data == nullptr; --position) {
        const Mapping& mapping = mappings_[position - 1];
        const bool fits = bytes <= mapping.bytes && mapping.bytes <= 2 * bytes;
        if (mapping.use == use && (fits || use != Use::Fixed)) {
          found = remove(position - 1);
        }
      }
      is_locked_.clear(std::memory_order_release);
    }
    return found;
  }

  void keep_or_unmap(const Mapping& mapping) {
    if (mapping.bytes >= least_lent_bytes) {
      madvise(mapping.data, mapping.bytes, MADV_FREE);
    }
    if (mapping.bytes > most_bytes_ || !try_lock()) {
      unmap(mapping);
      return;
    }
    while (count_ == mappings_.size() || bytes_ + mapping.bytes > most_bytes_) {
      unmap(remove(0));
    }
    mappings_[count_++] = mapping;
    bytes_ += mapping.bytes;
    is_locked_.clear(std::memory_order_release);
  }

  void limit_to(size_t bytes) {
    if (try_lock()) {
      for (most_bytes_ = bytes; bytes_ > bytes;) {
        unmap(remove(0));
      }
      is_locked_.clear(std::memory_order_release);
    }
  }

 private:
  static void unmap(const Mapping& mapping) { munmap(mapping.data, mapping.bytes); }

  /// It gives up soon, so a child that was forked while the lock was held does without the cache.
  bool try_lock() {
    for (int attempt = 0; attempt < 1000; ++attempt) {
      if (!is_locked_.test_and_set(std::memory_order_acquire)) {
        return true;
      }
    }
    return false;
  }

  Mapping remove(size_t position) {
    const Mapping mapping = mappings_[position];
    std::shift_left(mappings_.begin() + position, mappings_.begin() + count_--, 1);
    bytes_ -= mapping.bytes;
    return mapping;
  }

  std::atomic_flag is_locked_;
  std::array<Mapping, 256> mappings_;  // The oldest first.
  size_t count_ = 0;
  size_t bytes_ = 0;
  size_t most_bytes_ = 0;
};

constinit MappingCache cache;

[[gnu::constructor]] void open_cache() {
  cache.limit_to(std::max(sysconf(_SC_PHYS_PAGES), 0L) / 8 * sysconf(_SC_PAGESIZE));
}

[[gnu::destructor]] void close_cache() {
  cache.limit_to(0);
}

size_t round_up(size_t bytes, size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

size_t whole_pages(size_t bytes) {
  return round_up(bytes, bytes >= huge_page_bytes ? huge_page_bytes : least_mapped_bytes);
}

char* map(size_t bytes, int flags) {
  void* data =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);
  return data == MAP_FAILED ? nullptr : static_cast<char*>(data);
}

/// On a boundary of huge pages, if it can hold one.
char* map_aligned(size_t bytes) {
  if (bytes < huge_page_bytes) {
    return map(bytes, 0);
  }
  char* start = map(bytes + huge_page_bytes, 0);
  if (start == nullptr) {
    return nullptr;
  }
  const size_t skipped = -reinterpret_cast<uintptr_t>(start) % huge_page_bytes;
  if (skipped > 0) {
    munmap(start, skipped);
  }
  munmap(start + skipped + bytes, huge_page_bytes - skipped);
  return start + skipped;
}

}  // namespace

bool Buffer::reserve(int64_t count, int64_t element_bytes) {
  int64_t bytes = 0;
  if (count < 0 || __builtin_mul_overflow(count, element_bytes, &bytes) || bytes > max_bytes) {
    fail(WEFT_OUT_OF_MEMORY, "out of memory: a sparse tensor needs more than %" PRId64 " bytes",
         max_bytes);
    return false;
  }
  if (data_ != nullptr && bytes <= this->bytes()) {
    return true;
  }
  if (is_mapped_ && use_ != Use::Reservation) {
    if (extend_mapping(whole_pages(bytes))) {
      return true;
    }
  } else if (Buffer larger(use_); larger.acquire(bytes)) {
    std::copy_n(data(), bytes_, larger.data());
    swap(larger);
    return true;
  }
  fail(WEFT_OUT_OF_MEMORY, "out of memory: cannot allocate %" PRId64 " bytes", bytes);
  return false;
}

void Buffer::trim(int64_t bytes) {
  if (Buffer smaller; is_mapped_ && bytes < this->bytes() / 4 && smaller.acquire(bytes)) {
    std::copy_n(data(), bytes, smaller.data());
    smaller.use_ = use_;
    swap(smaller);
  }
}

bool Buffer::acquire(size_t bytes) {
  is_mapped_ = use_ == Use::Reservation || (bytes >= least_mapped_bytes && !has_custom_allocator());
  if (!is_mapped_) {
    bytes_ = bytes;
    data_ = weft_rt_allocate(static_cast<int64_t>(bytes));
    if (data_ != nullptr && use_ == Use::Zeros) {
      std::memset(data_, 0, bytes);
    }
    return data_ != nullptr;
  }
  bytes = whole_pages(bytes);
  if (use_ == Use::Reservation) {
    bytes_ = bytes;
    data_ = map(bytes, MAP_NORESERVE);
    if (data_ != nullptr) {
      madvise(data_, bytes, MADV_NOHUGEPAGE);
    }
    return data_ != nullptr;
  }
  const Mapping cached = cache.take(use_, bytes);
  data_ = cached.data;
  bytes_ = cached.bytes;
  return bytes <= bytes_ || extend_mapping(bytes);
}

/// The pages move to a new place that is aligned, so that huge ones stay whole.
bool Buffer::extend_mapping(size_t bytes) {
  char* place = map_aligned(bytes);
  if (place == nullptr) {
    return false;
  }
  if (data_ != nullptr &&
      mremap(data_, bytes_, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, place) == MAP_FAILED) {
    return false;  // The call may have unmapped `place`, and so it is no longer ours to unmap.
  }
  if (bytes >= huge_page_bytes) {
    madvise(place, bytes, MADV_HUGEPAGE);  // Only advice, so a refusal does not matter.
  }
  data_ = place;
  bytes_ = bytes;
  return true;
}

void Buffer::release() {
  if (!is_mapped_) {
    weft_rt_free(data_);
  } else if (use_ == Use::Reservation) {
    munmap(data_, bytes_);
  } else {
    cache.keep_or_unmap({data_, bytes_, use_});
  }
}

}  // namespace weft::runtime
