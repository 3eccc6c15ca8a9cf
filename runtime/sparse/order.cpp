// Finding out whether fibers are in order, and putting them in order.
#include <algorithm>
#include <atomic>

#include "runtime/parallel_for.h"
#include "runtime/sparse/fibers.h"
#include "runtime/sparse/records.h"

namespace weft::runtime {
namespace {

constexpr double nanoseconds_per_checked_entry = 0.2;

/// The number of places in [begin, end) that are no higher than the one before.
template <class Index>
int64_t count_falls(const Index* coordinates, int64_t begin, int64_t end) {
  constexpr int64_t block = int64_t{1} << 30;  // So that the count can be as narrow as the lanes.
  int64_t total = 0;
  for (; begin < end; begin += block) {
    const int64_t stop = std::min(end, begin + block);
    Index falls = 0;
#pragma omp simd reduction(+ : falls)
    for (int64_t position = begin; position < stop; ++position) {
      falls += coordinates[position] <= coordinates[position - 1] ? 1 : 0;
    }
    total += falls;
  }
  return total;
}

/// Coordinates may fall only where the keys rise. Counting both is faster than a loop per fiber.
template <class Index>
bool follow_in_order(const Fibers& fibers, int64_t first, int64_t last) {
  const Index* coordinates = fibers.coordinates.data<Index>();
  int64_t allowed_falls = 0;
  for (int64_t fiber = std::max<int64_t>(first, 1); fiber < last; ++fiber) {
    const int64_t order = compare_keys(fibers.mark(fiber - 1), fibers.mark(fiber), fibers.stride);
    if (order > 0) {
      return false;
    }
    const int64_t start = fibers.start(fiber);
    allowed_falls += order < 0 ? int{coordinates[start] <= coordinates[start - 1]} : 0;
  }
  const int64_t begin = std::max<int64_t>(fibers.start(first), 1);
  return count_falls(coordinates, begin, fibers.start(last)) == allowed_falls;
}

template <class Index, class Value>
void pack(const weft_sparse& tensor, const Dimensions& dimensions, const Fibers& fibers,
          Records& records) {
  std::array<int64_t, WEFT_MAX_LEVELS> point{};
  std::array<int64_t, WEFT_MAX_LEVELS> keys{};
  for (int64_t fiber = 0; fiber < fibers.count; ++fiber) {
    for (int key = 1; key < tensor.ndim; ++key) {
      point[dimensions[key - 1]] = fibers.mark(fiber)[key];
    }
    for (int64_t entry = fibers.start(fiber), end = fibers.start(fiber + 1); entry < end; ++entry) {
      point[dimensions[tensor.ndim - 1]] = fibers.coordinates.data<Index>()[entry];
      for (int level = 0; level < tensor.level_count; ++level) {
        keys[level] = coordinate_of(tensor.levels[level], point[tensor.levels[level].dimension]);
      }
      records.set(entry, keys.data(), fibers.values.data<Value>()[entry]);
    }
  }
}

/// There are no more entries than before, so only the marks may need more room.
template <class Index, class Value>
bool unpack(const Records& records, int level_count, Fibers& fibers) {
  const int last = level_count - 1;
  const int64_t mark_bytes = level_count * static_cast<int64_t>(sizeof(int64_t));
  fibers.stride = level_count;
  fibers.count = 0;
  int64_t entries = 0;
  for (int64_t record = 0; record < records.size(); ++record) {
    if (records.repeats(record)) {
      continue;
    }
    bool continues_fiber = record > 0;
    for (int key = 0; continues_fiber && key < last; ++key) {
      continues_fiber = records.key(record, key) == records.key(record - 1, key);
    }
    if (!continues_fiber) {
      if ((fibers.count + 2) * mark_bytes > fibers.marks.bytes() &&
          !fibers.marks.reserve(2 * (fibers.count + 2), mark_bytes)) {
        return false;
      }
      int64_t* mark = fibers.mark(fibers.count++);
      mark[0] = entries;
      for (int key = 0; key < last; ++key) {
        mark[1 + key] = records.key(record, key);
      }
    }
    fibers.coordinates.data<Index>()[entries] = static_cast<Index>(records.key(record, last));
    fibers.values.data<Value>()[entries++] = static_cast<Value>(records.payload(record));
  }
  *fibers.mark(fibers.count) = entries;
  return true;
}

}  // namespace

bool are_in_order(const weft_sparse& tensor, const Fibers& fibers) {
  std::atomic<bool> is_in_order = true;
  const double work = nanoseconds_per_checked_entry * static_cast<double>(fibers.entries()) +
                      static_cast<double>(fibers.count);
  parallel_for(fibers.count, work, [&](int64_t first, int64_t last) {
    const auto check = [&]<class Index>(Index) {
      return follow_in_order<Index>(fibers, first, last);
    };
    if (!with_index_type(tensor.index_bits, check)) {
      is_in_order = false;
    }
  });
  return is_in_order;
}

bool sort_fibers(const weft_sparse& tensor, const Dimensions& dimensions, Fibers& fibers) {
  std::array<int64_t, WEFT_MAX_LEVELS> extents{};
  for (int level = 0; level < tensor.level_count; ++level) {
    extents[level] = extent_of(tensor, tensor.levels[level]);
  }
  Records records({extents.data(), levels_of(tensor).size()});
  if (!records.resize(fibers.entries())) {
    return false;
  }
  return with_index_type(tensor.index_bits, [&]<class Index>(Index) {
    return with_value_type(tensor.dtype.bits, [&]<class Value>(Value) {
      pack<Index, Value>(tensor, dimensions, fibers, records);
      return records.sort() && unpack<Index, Value>(records, tensor.level_count, fibers);
    });
  });
}

}  // namespace weft::runtime
