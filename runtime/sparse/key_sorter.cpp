// Ordering the keys that one row touched. Mispredicted branches would be most of the cost of a
// comparison sort, so each of the ways here has next to none that depend on the data.
#include <algorithm>
#include <bit>
#include <cstring>

#include "runtime/sparse/workspace.h"

namespace weft::runtime {
namespace {

constexpr int64_t most_ranked_keys = 128;
constexpr int64_t most_scanned_flags_per_key = 3;
constexpr int64_t most_scanned_words_per_key = 6;
constexpr int word_shift = 6;

#if defined(__x86_64__) && !defined(__clang__)
#define WEFT_FOR_EACH_VECTOR_WIDTH [[gnu::flatten, gnu::target_clones("arch=x86-64-v3", "default")]]
#else
#define WEFT_FOR_EACH_VECTOR_WIDTH
#endif

/// Batcher's network, whose exchanges are conditional moves. It writes `Size` keys.
template <int Size>
void sort_by_network(int64_t* keys, int64_t count) {
  static constexpr std::array<std::array<int, 2>, 19> exchanges{{
      {0, 1}, {2, 3}, {0, 2}, {1, 3}, {1, 2}, {4, 5}, {6, 7}, {4, 6}, {5, 7}, {5, 6},
      {0, 4}, {1, 5}, {2, 6}, {3, 7}, {2, 4}, {3, 5}, {1, 2}, {3, 4}, {5, 6},
  }};
  std::array<uint64_t, Size> padded;
#pragma GCC unroll 8
  for (int key = 0; key < Size; ++key) {
    padded[key] = keys[key] | (count - 1 - key) >> 63;  // All ones from `count` on.
  }
#pragma GCC unroll 19
  for (int step = 0; step < (Size == 4 ? 5 : 19); ++step) {
    const uint64_t a = padded[exchanges[step][0]];
    const uint64_t b = padded[exchanges[step][1]];
    padded[exchanges[step][0]] = a < b ? a : b;
    padded[exchanges[step][1]] = a < b ? b : a;
  }
#pragma GCC unroll 8
  for (int key = 0; key < Size; ++key) {
    keys[key] = static_cast<int64_t>(padded[key]);
  }
}

/// A key's place is the number of smaller ones, which is counted for `Lanes` keys at a time.
template <int Lanes>
void sort_by_rank(int64_t* keys, int64_t count) {
  std::array<int32_t, most_ranked_keys> narrow;
  for (int64_t first = 0; first < count; first += Lanes) {
    std::fill_n(narrow.begin() + first, Lanes, 0);
  }
  std::copy_n(keys, count, narrow.begin());
  for (int64_t first = 0; first < count; first += Lanes) {
    std::array<int32_t, Lanes> ranks{};
    for (int64_t key = 0; key < count; ++key) {
#pragma omp simd
      for (int lane = 0; lane < Lanes; ++lane) {
        ranks[lane] += narrow[first + lane] > narrow[key] ? 1 : 0;
      }
    }
    for (int64_t lane = 0; lane < std::min<int64_t>(Lanes, count - first); ++lane) {
      keys[ranks[lane]] = narrow[first + lane];
    }
  }
}

void sort_with_flags(int64_t* keys, int64_t count, int64_t least, int64_t greatest,
                     uint8_t* is_touched) {
  std::for_each_n(keys, count, [=](int64_t key) { is_touched[key] = 1; });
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

/// Uses just enough levels of bits that scanning the top one costs no more than another would.
void sort_with_bits(int64_t* keys, int64_t count, int64_t least, int64_t greatest,
                    const KeySorter::Scratch& scratch) {
  int top = 0;
  while (top + 1 < std::ssize(scratch.bits) &&
         (greatest - least) >> word_shift * (top + 1) > most_scanned_words_per_key * count) {
    ++top;
  }
  for (int level = 0; level <= top; ++level) {
    uint64_t* words = scratch.bits[level];
    for (int64_t position = 0; position < count; ++position) {
      const int64_t bit = keys[position] >> word_shift * level;
      words[bit >> word_shift] |= uint64_t{1} << (bit & 63);
    }
  }
  // The lists of words take turns in the two arrays, so that the keys end up in their own.
  const std::array lists{keys, scratch.list};
  int64_t* numbers = lists[(top + 1) % 2];
  const uint64_t* words = scratch.bits[top];
  int64_t listed = 0;
  const int shift = word_shift * (top + 1);
  for (int64_t word = least >> shift; word <= greatest >> shift; ++word) {
    numbers[listed] = word;
    listed += words[word] != 0 ? 1 : 0;
  }
  for (int level = top; level >= 0; --level) {
    listed = list_bits(scratch.bits[level], lists[(level + 1) % 2], listed, lists[level % 2]);
  }
}

WEFT_FOR_EACH_VECTOR_WIDTH void sort_and_forget(int64_t* keys, int64_t count, uint8_t* is_touched,
                                                const KeySorter::Scratch& scratch) {
  int64_t least = INT64_MAX;
  int64_t greatest = -1;
  bool has_fallen = false;
  for (int64_t position = 0; position < count; ++position) {
    const int64_t key = keys[position];
    has_fallen |= key < greatest;
    least = std::min(least, key);
    greatest = std::max(greatest, key);
    is_touched[key] = 0;
  }
  if (!has_fallen) {
    return;
  }
  if (count <= 4) {
    sort_by_network<4>(keys, count);
  } else if (count <= KeySorter::spare_keys) {
    sort_by_network<KeySorter::spare_keys>(keys, count);
  } else if (count <= 16) {
    sort_by_rank<16>(keys, count);
  } else if (count > 32 && greatest - least < most_scanned_flags_per_key * count) {
    sort_with_flags(keys, count, least, greatest, is_touched);
  } else if (count <= most_ranked_keys) {
    sort_by_rank<32>(keys, count);
  } else {
    sort_with_bits(keys, count, least, greatest, scratch);
  }
}

}  // namespace

bool KeySorter::reserve(int64_t size) {
  std::array<int64_t, 4> starts{};
  for (size_t level = 0; level < scratch_.bits.size(); ++level) {
    starts[level + 1] = starts[level] + (size >> word_shift * (level + 1)) + 1;
  }
  words_ = Buffer(Use::Zeros);
  if (!words_.reserve(starts.back(), sizeof(uint64_t)) ||
      !allocate_lazily(spare_, starts[1] + 1, sizeof(int64_t), false)) {
    return false;
  }
  for (size_t level = 0; level < scratch_.bits.size(); ++level) {
    scratch_.bits[level] = words_.data<uint64_t>() + starts[level];
  }
  scratch_.list = spare_.data<int64_t>();
  return true;
}

void KeySorter::drain(int64_t* keys, int64_t count, uint8_t* is_touched) {
  sort_and_forget(keys, count, is_touched, scratch_);
}

}  // namespace weft::runtime
