// Scratch memory. Each thread keeps the blocks that it freed last, so a kernel that is called
// again finds its scratch already mapped, and probably still in the cache.
#include "runtime/scratch.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cinttypes>
#include <cstdlib>

#include <utility>
#include "runtime/abi.h"
#include "runtime/error.h"

namespace weft::runtime {
namespace {

constexpr size_t alignment = 64;
constexpr size_t huge_page_bytes = size_t{2} << 20;
constexpr size_t most_cached_bytes = size_t{64} << 20;
constexpr size_t most_cached_blocks = 32;
/// One larger block is kept too, with its pages offered back to the system. Unless that needs them,
/// the next call is spared having them cleared.
constexpr size_t most_offered_bytes = size_t{1} << 30;

/// Comes just before the memory that is handed out.
struct alignas(alignment) Block {
  size_t bytes;           // With this header.
  weft_allocator source;  // Zero for the default. The hook may change while the block lives.
};

struct Cache {
  std::array<Block*, most_cached_blocks> blocks;  // The oldest first.
  size_t count;
  size_t bytes;
  Block* offered;
  bool is_emptied_at_exit;

  Block* remove(size_t position) {
    Block* block = blocks[position];
    std::copy(blocks.begin() + position + 1, blocks.begin() + count, blocks.begin() + position);
    --count;
    bytes -= block->bytes;
    return block;
  }
};

weft_allocator custom_allocator{};
thread_local Cache thread_cache{};

void empty_cache(void* address) {
  Cache& cache = *static_cast<Cache*>(address);
  while (cache.count > 0) {
    std::free(cache.remove(cache.count - 1));
  }
  std::free(std::exchange(cache.offered, nullptr));
  cache.is_emptied_at_exit = false;
}

// A key stands in for a thread_local destructor, which would need the C++ library.
pthread_key_t exit_key;
bool has_exit_key = false;

[[gnu::constructor]] void create_exit_key() {
  has_exit_key = pthread_key_create(&exit_key, empty_cache) == 0;
}

/// A thread may outlive a shared library that holds this code.
[[gnu::destructor]] void delete_exit_key() {
  if (has_exit_key) {
    has_exit_key = false;
    pthread_key_delete(exit_key);
  }
  empty_cache(&thread_cache);
}

/// The newest block that is large enough and not mostly wasted, or null.
Block* take_cached(size_t bytes) {
  Cache& cache = thread_cache;
  if (bytes > most_cached_bytes && cache.offered != nullptr) {
    if (bytes <= cache.offered->bytes && cache.offered->bytes <= 2 * bytes) {
      return std::exchange(cache.offered, nullptr);
    }
    std::free(std::exchange(cache.offered, nullptr));
  }
  for (size_t position = cache.count; position > 0; --position) {
    const size_t size = cache.blocks[position - 1]->bytes;
    if (bytes <= size && size <= 2 * bytes) {
      return cache.remove(position - 1);
    }
  }
  return nullptr;
}

void cache_or_free(Block* block) {
  Cache& cache = thread_cache;
  if (!cache.is_emptied_at_exit && has_exit_key) {
    cache.is_emptied_at_exit = pthread_setspecific(exit_key, &cache) == 0;
  }
  if (!cache.is_emptied_at_exit || block->bytes > most_offered_bytes) {
    std::free(block);
    return;
  }
  if (block->bytes > most_cached_bytes) {
    // The first page has the header. This is only advice, so a refusal does not matter.
    madvise(reinterpret_cast<char*>(block) + huge_page_bytes, block->bytes - huge_page_bytes,
            MADV_FREE);
    std::free(std::exchange(cache.offered, block));
    return;
  }
  while (cache.count == most_cached_blocks || cache.bytes + block->bytes > most_cached_bytes) {
    std::free(cache.remove(0));
  }
  cache.blocks[cache.count++] = block;
  cache.bytes += block->bytes;
}

Block* with_header(void* memory, const Block& header) {
  auto* block = static_cast<Block*>(memory);
  if (block != nullptr) {
    *block = header;
  }
  return block;
}

Block* allocate_from_system(size_t bytes) {
  const size_t unit = bytes >= huge_page_bytes ? huge_page_bytes : alignment;
  const size_t rounded = (bytes + unit - 1) / unit * unit;
  void* memory = std::aligned_alloc(unit, rounded);
  if (memory != nullptr && unit == huge_page_bytes) {
    madvise(memory, rounded, MADV_HUGEPAGE);  // Only advice, so a refusal does not matter.
  }
  return with_header(memory, {.bytes = rounded});
}

Block* allocate_block(size_t bytes) {
  if (const weft_allocator& source = custom_allocator; source.allocate != nullptr) {
    return with_header(source.allocate(source.user, bytes, alignment), {bytes, source});
  }
  if (Block* cached = take_cached(bytes)) {
    return cached;
  }
  return allocate_from_system(bytes);
}

}  // namespace

bool has_custom_allocator() {
  return custom_allocator.allocate != nullptr;
}

}  // namespace weft::runtime

void* weft_rt_allocate(int64_t bytes) {
  using namespace weft::runtime;
  if (bytes < 0 || bytes > max_bytes) {
    fail(WEFT_OUT_OF_MEMORY, "out of memory: cannot allocate more than %" PRId64 " bytes",
         max_bytes);
    return nullptr;
  }
  Block* block = allocate_block(sizeof(Block) + static_cast<size_t>(bytes));
  if (block == nullptr) {
    fail(WEFT_OUT_OF_MEMORY, "out of memory: cannot allocate %" PRId64 " bytes", bytes);
    return nullptr;
  }
  return block + 1;
}

void* weft_rt_allocate_for(int64_t bytes, const char* name) {
  using namespace weft::runtime;
  void* memory = weft_rt_allocate(bytes);
  if (memory == nullptr) {
    const MessageBuffer cause = thread_message();
    fail(WEFT_OUT_OF_MEMORY, "%s for `%s`", cause.data(), name);
  }
  return memory;
}

void weft_rt_free(void* memory) {
  using namespace weft::runtime;
  if (memory == nullptr) {
    return;
  }
  Block* block = static_cast<Block*>(memory) - 1;
  if (block->source.allocate == nullptr) {
    cache_or_free(block);
  } else if (block->source.release != nullptr) {
    block->source.release(block->source.user, block);
  }
}

void weft_set_allocator(const weft_allocator* allocator) {
  weft::runtime::custom_allocator = allocator != nullptr ? *allocator : weft_allocator{};
}
