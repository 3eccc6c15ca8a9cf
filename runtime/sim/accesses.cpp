#include "runtime/sim/accesses.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include "runtime/sim/fault.h"
#include "runtime/sim/launch.h"

namespace weft::sim {
namespace {

const char* noun(Touch touch) {
  constexpr std::array nouns{"a read", "a write", "an atomic update", "an asynchronous copy"};
  return nouns[static_cast<int>(touch)];
}

/// An element's index counts from where the kernel's pointer points.
int64_t index_of(const Region& region, int64_t offset) {
  const Launch& launch = *region.launch;
  const int64_t origin = region.space() == Space::Shared
                             ? region.begin
                             : launch.arguments[&region - launch.regions.data()].pointer.offset;
  return static_cast<int64_t>(static_cast<uint64_t>(offset) - origin) >>
         std::countr_zero(static_cast<unsigned>(region.element_bytes));
}

[[noreturn, gnu::cold]] void report_bad_address(Place place, int bytes, Touch touch) {
  const Region& region = *place.region;
  const std::string access = fmt::format("{} of {} bytes at `{}[{}]`", noun(touch), bytes,
                                         region.name, index_of(region, place.offset));
  if (region.unusable != nullptr) {
    throw Fault(Result::IllegalAddress, fmt::format("illegal address: {}, but `{}` is {}", access,
                                                    region.name, region.unusable));
  }
  if (place.offset >= region.begin && place.offset <= region.end - bytes) {
    throw Fault(Result::MisalignedAddress,
                fmt::format("misaligned address: {} is {} bytes past a multiple of {}", access,
                            place.offset % bytes, bytes));
  }
  throw Fault(Result::IllegalAddress,
              fmt::format("out of range: {}, but its memory has the indices {}..{}", access,
                          index_of(region, region.begin), index_of(region, region.end)));
}

[[noreturn, gnu::cold]] void report_race(const Region& region, int64_t offset, Touch touch,
                                         Stamp other) {
  const Launch& launch = *region.launch;
  const std::string access =
      fmt::format("{} of `{}[{}]`", noun(touch), region.name, index_of(region, offset));
  const int line = other.line;
  std::string author =
      fmt::format("thread {}{}", uint32_t{other.thread}, other.spread > 0 ? " and others" : "");
  if (const int64_t turn = launch.races.other_block(other); turn >= 0) {
    author += " of block " + to_string(launch.block_at(turn));
  }
  const char* lack =
      other.touch == Touch::UnfinishedCopy ? "before its wait" : "with no barrier between";
  throw Fault(Result::LaunchFailed,
              fmt::format("race in {} memory: {} meets {} by {} on line {}, {}",
                          region.space() == Space::Shared ? "shared" : "global", access,
                          noun(other.touch), author, line, lack),
              line);
}

std::byte* address_of(Place place, int bytes, Touch touch) {
  const Region& region = *place.region;
  if (place.offset < region.begin || place.offset > region.end - bytes ||
      (place.offset & (bytes - 1)) != 0) [[unlikely]] {
    report_bad_address(place, bytes, touch);
  }
  return region.data + place.offset;
}

void count(Place place, Access access, int bytes) {
  Launch& launch = *place.region->launch;
  if (launch.tally) {
    ++launch.block->thread().work;
    launch.tally->record(launch.registers.line, launch.block->lane(), place, access, bytes);
  }
}

/// Calls `test(races, cell, stamp, offset in the access)` on each element.
template <class Test>
[[gnu::always_inline]] inline void find_races(Place place, int bytes, Touch touch, Test test) {
  const Region& region = *place.region;
  if (region.shadow.cells == nullptr) {
    return;
  }
  const Launch& launch = *region.launch;
  const Stamp stamp = launch.races.stamp(touch, launch.registers.line);
  for (int done = 0; done < bytes; done += region.element_bytes) {
    if (const Stamp* other = test(launch.races, region.shadow.at(place.offset + done), stamp, done))
        [[unlikely]] {
      report_race(region, place.offset + done, touch, *other);
    }
  }
}

[[gnu::noinline, gnu::flatten]] void observe_load(Place from, int bytes) {
  const bool is_shared = from.region->shadow.is_shared;
  find_races(from, bytes, Touch::Read,
             [&](const RaceDetector& races, Cell& cell, Stamp stamp, int) {
               return races.read(cell, stamp, is_shared);
             });
  count(from, Access::Load, bytes);
}

/// `Bytes` is a constant where it can be, so that comparing and copying are single instructions.
template <class Bytes>
void write(Place to, const void* value, Bytes bytes) {
  std::byte* address = address_of(to, bytes, Touch::Write);
  const Region& region = *to.region;
  const auto differs = [&](int done) {
    const std::byte* part = static_cast<const std::byte*>(value) + done;
    return region.element_bytes >= bytes
               ? std::memcmp(address, value, bytes) != 0
               : !std::equal(part, part + region.element_bytes, address + done, std::equal_to());
  };
  find_races(to, bytes, Touch::Write,
             [&](const RaceDetector& races, Cell& cell, Stamp stamp, int done) {
               return races.write(cell, stamp, region.shadow.is_shared, differs(done));
             });
  std::memcpy(address, value, bytes);
}

}  // namespace

template <int Bytes>
const void* load(Place from) {
  const std::byte* address = address_of(from, Bytes, Touch::Read);
  if (from.region->is_observed) {
    observe_load(from, Bytes);
  }
  return address;
}

template <int Bytes>
void store(Place to, const void* value) {
  write(to, value, std::integral_constant<int, Bytes>());
  count(to, Access::Store, Bytes);
}

template const void* load<1>(Place);
template const void* load<2>(Place);
template const void* load<4>(Place);
template const void* load<8>(Place);
template const void* load<16>(Place);
template void store<1>(Place, const void*);
template void store<2>(Place, const void*);
template void store<4>(Place, const void*);
template void store<8>(Place, const void*);
template void store<16>(Place, const void*);

void* update(Place element, int bytes) {
  std::byte* address = address_of(element, bytes, Touch::Atomic);
  find_races(element, bytes, Touch::Atomic,
             [&](const RaceDetector& races, Cell& cell, Stamp stamp, int) {
               return races.update(cell, stamp, element.region->shadow.is_shared);
             });
  count(element, Access::Atomic, bytes);
  return address;
}

void start_copy(Place to, Place from, int bytes) {
  if (to.region->space() != Space::Shared || from.region->space() != Space::Global) {
    throw Fault(Result::IllegalAddress,
                "an asynchronous copy must go from global to shared memory");
  }
  const std::byte* source = address_of(from, bytes, Touch::UnfinishedCopy);
  const std::byte* destination = address_of(to, bytes, Touch::UnfinishedCopy);
  observe_load(from, bytes);
  if (std::memcmp(source, destination, bytes) != 0) {
    find_races(to, bytes, Touch::UnfinishedCopy,
               [](const RaceDetector& races, Cell& cell, Stamp stamp, int) {
                 return races.start_copy(cell, stamp);
               });
  }
  count(to, Access::Store, bytes);
  Launch& launch = *to.region->launch;
  AsyncCopy& copy =
      launch.block->thread().copies.emplace_back(AsyncCopy{to, bytes, launch.registers.line});
  std::memcpy(copy.value.data(), source, bytes);
}

void commit_copies(Launch* launch) {
  Thread& thread = launch->block->thread();
  thread.committed_copies = thread.copies.size();
}

void wait_for_copies(Launch* launch) {
  Thread& thread = launch->block->thread();
  for (const AsyncCopy& copy : std::span(thread.copies).first(thread.committed_copies)) {
    launch->registers.line = copy.line;
    const Region& region = *copy.to.region;
    for (int done = 0; done < copy.bytes; done += region.element_bytes) {
      launch->races.finish_copy(region.shadow.at(copy.to.offset + done));
    }
    write(copy.to, copy.value.data(), copy.bytes);
  }
  thread.copies.erase(thread.copies.begin(), thread.copies.begin() + thread.committed_copies);
  thread.committed_copies = 0;
}

}  // namespace weft::sim
