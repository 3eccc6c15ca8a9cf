// How generated code finds arrays and coordinates.
#include <algorithm>

#include "runtime/sparse/hash_table.h"
#include "runtime/sparse_abi.h"

namespace weft::runtime {
namespace {

/// Without a branch on the data, which would be mispredicted half of the time.
template <class Index>
int64_t search(const Index* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  if (begin >= end) {
    return end;
  }
  for (int64_t length = end - begin; length > 1;) {
    const int64_t half = length / 2;
    begin += coordinates[begin + half - 1] < wanted ? half : 0;
    length -= half;
  }
  return begin + (coordinates[begin] < wanted ? 1 : 0);
}

template <class Index>
int64_t gallop(const Index* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  int64_t step = 1;
  for (; step <= end - begin && coordinates[begin + step - 1] < wanted; step *= 2) {
    begin += step;
  }
  return search(coordinates, begin, std::min(end, begin + step - 1), wanted);
}

/// A cell holds 0, or one more than a child's distance from the first. Longer segments than a cell
/// can tell apart are searched.
using Cell = uint32_t;
constexpr int64_t most_hashed_children = INT32_MAX;

uint64_t first_cell(int64_t coordinate, uint64_t cells) {
  return (static_cast<uint64_t>(coordinate) * 0x9e3779b97f4a7c15 >> 32) * cells >> 32;
}

uint64_t next_cell(uint64_t cell, uint64_t cells) {
  return cell + 1 == cells ? 0 : cell + 1;
}

template <class Index>
int64_t find(const weft_level& level, int64_t parent, int64_t wanted) {
  const auto* coordinates = static_cast<const Index*>(level.coordinates);
  const int64_t begin = static_cast<const Index*>(level.starts)[parent];
  const int64_t end = static_cast<const Index*>(level.starts)[parent + 1];
  if (level.table == nullptr || begin == end || end - begin > most_hashed_children) {
    const int64_t position = search(coordinates, begin, end, wanted);
    return position < end && coordinates[position] == wanted ? position : -1;
  }
  const Cell* table = static_cast<const Cell*>(level.table) + 2 * begin;
  const uint64_t cells = 2 * (end - begin);
  for (uint64_t cell = first_cell(wanted, cells); table[cell] != 0; cell = next_cell(cell, cells)) {
    if (const int64_t position = begin + table[cell] - 1; coordinates[position] == wanted) {
      return position;
    }
  }
  return -1;
}

}  // namespace

bool build_hash_table(weft_sparse& tensor, int number, Storage& storage) {
  weft_level& level = tensor.levels[number];
  Cell* whole = storage.add<Cell>(2 * level.count);
  if (whole == nullptr) {
    return false;
  }
  std::fill_n(whole, 2 * level.count, 0);
  const int64_t parents = number == 0 ? 1 : tensor.levels[number - 1].count;
  for (int64_t parent = 0; parent < parents; ++parent) {
    const int64_t begin = start_of(level, parent, tensor.index_bits);
    const int64_t children = start_of(level, parent + 1, tensor.index_bits) - begin;
    Cell* table = whole + 2 * begin;
    for (int64_t child = 0; child < children && children <= most_hashed_children; ++child) {
      const int64_t coordinate = index_at(level.coordinates, begin + child, tensor.index_bits);
      uint64_t cell = first_cell(coordinate, 2 * children);
      while (table[cell] != 0) {
        cell = next_cell(cell, 2 * children);
      }
      table[cell] = static_cast<Cell>(child + 1);
    }
  }
  level.table = whole;
  return true;
}

}  // namespace weft::runtime

void* weft_rt_sparse_array(const weft_sparse* tensor, int32_t level, int32_t array) {
  switch (array) {
    case WEFT_RT_STARTS:
      return const_cast<void*>(tensor->levels[level].starts);
    case WEFT_RT_COORDINATES:
      return const_cast<void*>(tensor->levels[level].coordinates);
    case WEFT_RT_PRESENT:
      return const_cast<uint8_t*>(tensor->levels[level].present);
    default:
      return const_cast<void*>(tensor->values);
  }
}

int64_t weft_rt_count_entries(const weft_sparse* tensor) {
  return weft::runtime::levels_of(*tensor).back().count;
}

int64_t weft_rt_search32(const int32_t* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  return weft::runtime::search(coordinates, begin, end, wanted);
}

int64_t weft_rt_search64(const int64_t* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  return weft::runtime::search(coordinates, begin, end, wanted);
}

int64_t weft_rt_gallop32(const int32_t* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  return weft::runtime::gallop(coordinates, begin, end, wanted);
}

int64_t weft_rt_gallop64(const int64_t* coordinates, int64_t begin, int64_t end, int64_t wanted) {
  return weft::runtime::gallop(coordinates, begin, end, wanted);
}

int64_t weft_rt_hash_find(const weft_sparse* tensor, int32_t level, int64_t parent,
                          int64_t wanted) {
  using namespace weft::runtime;
  if (parent < 0 || parent >= (level == 0 ? 1 : tensor->levels[level - 1].count)) {
    return -1;
  }
  return with_index_type(tensor->index_bits, [&]<class Index>(Index) {
    return find<Index>(tensor->levels[level], parent, wanted);
  });
}
