// Ordering the keys that one row touched. Mispredicted branches would be most of the cost of a
// comparison sort, so each of the ways here has next to none that depend on the data.
#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/sparse/workspace.h"

namespace weft::runtime {
namespace {

constexpr int64_t most_ranked_keys = 32;
constexpr int64_t most_scanned_flags_per_key = 3;
constexpr int word_shift = 6;

/// A key's place is the number of smaller ones, which is counted for `Lanes` keys at a time.
template <int Lanes>
void sort_by_rank(int64_t* keys, int64_t count) {
  using Vector [[gnu::vector_size(16)]] = int32_t;
  constexpr int vectors = Lanes / 4;
  std::array<int32_t, Lanes> narrow{};
  std::copy_n(keys, count, narrow.begin());
  Vector lanes[vectors];    // NOLINT(*-c-arrays): a template would drop the attribute.
  Vector ranks[vectors]{};  // NOLINT(*-c-arrays)
  std::memcpy(lanes, narrow.data(), sizeof(lanes));
  for (int64_t key = 0; key < count; ++key) {
#pragma GCC unroll 8
    for (int vector = 0; vector < vectors; ++vector) {
      ranks[vector] -= lanes[vector] > narrow[key];
    }
  }
  const auto places = std::bit_cast<std::array<int32_t, Lanes>>(ranks);
  for (int64_t key = 0; key < count; ++key) {
    keys[places[key]] = narrow[key];
  }
}

void sort_few(int64_t* keys, int64_t count) {
  if (count <= 8) {
    sort_by_rank<8>(keys, count);
  } else if (count <= 16) {
    sort_by_rank<16>(keys, count);
  } else {
    sort_by_rank<most_ranked_keys>(keys, count);
  }
}

void list_flags(uint8_t* is_touched, int64_t least, int64_t greatest, int64_t* keys) {
  for (int64_t key = least; key <= greatest; ++key) {
    *keys = key;
    keys += is_touched[key] != 0 ? 1 : 0;
  }
  std::memset(is_touched + least, 0, greatest - least + 1);
}

/// Lists the bits of the given words, none of which is 0, and clears them. Gives their number.
int64_t list_bits(uint64_t* words, const int64_t* numbers, int64_t count, int64_t* bits) {
  constexpr uint64_t top_bit = uint64_t{1} << 63;
  int64_t* next = bits;
  for (int64_t position = 0; position < count; ++position) {
    const int64_t base = numbers[position] << word_shift;
    uint64_t word = std::exchange(words[numbers[position]], 0);
    do {  // Two at a time, since most words have no more and then the branch is predictable.
      *next++ = base + __builtin_ctzll(word);
      word &= word - 1;
      *next = base + __builtin_ctzll(word | top_bit);
      next += word != 0 ? 1 : 0;
      word &= word - 1;
    } while (word != 0);
  }
  return next - bits;
}

}  // namespace

bool KeySorter::reserve(int64_t size) {
  std::array<int64_t, 4> starts{};
  for (size_t level = 0; level < bits_.size(); ++level) {
    starts[level + 1] = starts[level] + (size >> word_shift * (level + 1)) + 1;
  }
  if (!allocate_lazily(words_, starts.back(), sizeof(uint64_t), true) ||
      !allocate_lazily(spare_, starts[1] + 1, sizeof(int64_t), false)) {
    return false;
  }
  for (size_t level = 0; level < bits_.size(); ++level) {
    bits_[level] = words_.data<uint64_t>() + starts[level];
  }
  return true;
}

void KeySorter::drain(int64_t* keys, int64_t count, uint8_t* is_touched) {
  const auto forget = [&] {
    std::for_each_n(keys, count, [=](int64_t key) { is_touched[key] = 0; });
  };
  if (std::is_sorted(keys, keys + count)) {
    forget();
    return;
  }
  if (count <= most_ranked_keys) {
    forget();
    sort_few(keys, count);
    return;
  }
  int64_t least = keys[0];
  int64_t greatest = keys[0];
  for (int64_t position = 1; position < count; ++position) {
    least = std::min(least, keys[position]);
    greatest = std::max(greatest, keys[position]);
  }
  if (greatest - least < most_scanned_flags_per_key * count) {
    list_flags(is_touched, least, greatest, keys);
  } else {
    forget();
    sort_with_bits(keys, count, least, greatest);
  }
}

/// Uses just enough levels of bits that scanning the top one costs no more than the keys do.
void KeySorter::sort_with_bits(int64_t* keys, int64_t count, int64_t least, int64_t greatest) {
  int top = 0;
  while (top + 1 < static_cast<int>(bits_.size()) &&
         (greatest - least) >> word_shift * (top + 1) > 2 * count) {
    ++top;
  }
  for (int level = 0; level <= top; ++level) {
    uint64_t* words = bits_[level];
    for (int64_t position = 0; position < count; ++position) {
      const int64_t bit = keys[position] >> word_shift * level;
      words[bit >> word_shift] |= uint64_t{1} << (bit & 63);
    }
  }
  // The lists of words take turns in the two arrays, so that the keys end up in their own.
  const std::array lists{keys, spare_.data<int64_t>()};
  int64_t* numbers = lists[(top + 1) % 2];
  int64_t listed = 0;
  const int shift = word_shift * (top + 1);
  for (int64_t word = least >> shift; word <= greatest >> shift; ++word) {
    numbers[listed] = word;
    listed += bits_[top][word] != 0 ? 1 : 0;
  }
  for (int level = top; level >= 0; --level) {
    listed = list_bits(bits_[level], lists[(level + 1) % 2], listed, lists[level % 2]);
  }
}

}  // namespace weft::runtime
