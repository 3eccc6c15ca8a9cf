#include "tests/fuzz/guarded_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include <weft/runtime.h>

namespace weft::fuzz {
namespace {

constexpr size_t max_scratch_bytes = size_t{1} << 28;  // Far more than any case needs.

size_t round_up(size_t bytes, size_t multiple) {
  return (bytes + multiple - 1) / multiple * multiple;
}

}  // namespace

GuardedBuffer::GuardedBuffer(size_t bytes, size_t alignment, Guarding guarding)
    : poison_(guarding.poison) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = round_up(bytes, page);
  void* address = mmap(nullptr, usable + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) {
    throw std::bad_alloc();
  }
  mapping_ = {static_cast<std::byte*>(address), usable + (2 * page)};
  pages_ = mapping_.subspan(page, usable);
  bytes_ = pages_.subspan(guarding.guards_front ? 0 : usable - round_up(bytes, alignment), bytes);
  mprotect(pages_.data(), pages_.size(), PROT_READ | PROT_WRITE);
  std::memset(pages_.data(), std::to_integer<int>(poison_), pages_.size());
}

GuardedBuffer::~GuardedBuffer() {
  munmap(mapping_.data(), mapping_.size());
}

void GuardedBuffer::forbid_writes() {
  mprotect(pages_.data(), pages_.size(), PROT_READ);
}

bool GuardedBuffer::is_intact() const {
  // Bytes that each equal the next are all the same, and `memcmp` is quick in any build.
  const auto is_poison = [&](std::span<const std::byte> part) {
    return part.empty() ||
           (part[0] == poison_ && std::memcmp(part.data(), part.data() + 1, part.size() - 1) == 0);
  };
  const size_t start = bytes_.data() - pages_.data();
  return is_poison(pages_.first(start)) && is_poison(pages_.subspan(start + bytes_.size()));
}

GuardedScratch::GuardedScratch(Guarding guarding, int64_t refused)
    : guarding_(guarding), refused_(refused) {
  const weft_allocator allocator = {
      .allocate =
          [](void* self, size_t bytes, size_t alignment) {
            return static_cast<GuardedScratch*>(self)->allocate(bytes, alignment);
          },
      .release = [](void* self,
                    void* memory) { static_cast<GuardedScratch*>(self)->release(memory); },
      .user = this};
  weft_set_allocator(&allocator);
}

GuardedScratch::~GuardedScratch() {
  weft_set_allocator(nullptr);
}

void* GuardedScratch::allocate(size_t bytes, size_t alignment) {
  if (requests_++ == refused_) {
    return nullptr;
  }
  if (bytes > max_scratch_bytes) {
    has_run_out_ = true;
    return nullptr;
  }
  auto buffer = std::make_unique<GuardedBuffer>(bytes, alignment, guarding_);
  void* memory = buffer->bytes().data();
  const std::scoped_lock lock(mutex_);
  live_.emplace(memory, std::move(buffer));
  return memory;
}

void GuardedScratch::release(void* memory) {
  const std::scoped_lock lock(mutex_);
  const auto released = live_.extract(memory);
  was_misused_ = was_misused_ || released.empty() || !released.mapped()->is_intact();
}

}  // namespace weft::fuzz
