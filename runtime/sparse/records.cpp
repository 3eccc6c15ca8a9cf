#include "runtime/sparse/records.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace weft::runtime {
namespace {

constexpr int64_t most_inserted_records = 24;
constexpr int most_digit_bits = 11;  // More buckets than this would not stay in the cache.

}  // namespace

Records::Records(std::span<const int64_t> extents) : key_count_(static_cast<int>(extents.size())) {
  int word = 0;  // Counted from the last, until their number is known.
  int shift = 0;
  for (int key = key_count_ - 1; key >= 0; --key) {
    const auto bits = static_cast<int>(
        std::bit_width(static_cast<uint64_t>(std::max<int64_t>(extents[key] - 1, 1))));
    if (shift + bits > 64) {
      ++word;
      shift = 0;
    }
    fields_[key] = {word, shift, (uint64_t{1} << bits) - 1, shift == 0};
    shift += bits;
  }
  key_words_ = word + 1;
  for (Field& field : std::span(fields_).first(key_count_)) {
    field.word = word - field.word;
  }
}

bool Records::sort() {
  if (count_ <= most_inserted_records) {
    sort_by_insertion();
    return true;
  }
  const int widest_digit =
      std::min(most_digit_bits, static_cast<int>(std::bit_width(static_cast<uint64_t>(count_))));
  Buffer spare;
  for (int word = key_words_ - 1; word >= 0; --word) {
    const Field& top = *std::ranges::find(fields_, word, &Field::word);
    const int end = top.shift + std::popcount(top.mask);
    for (int shift = bits_in_order(word); shift < end;) {
      if (!spare.reserve(count_, (key_words_ + 1) * static_cast<int64_t>(sizeof(uint64_t)))) {
        return false;
      }
      const int passes = (end - shift + widest_digit - 1) / widest_digit;
      const int bits = (end - shift + passes - 1) / passes;
      distribute(word, shift, bits, spare);
      shift += bits;
    }
  }
  return true;
}

void Records::sort_by_insertion() {
  for (int64_t next = 1; next < count_; ++next) {
    for (int64_t record = next; record > 0; --record) {
      uint64_t* words = words_of(record);
      uint64_t* before = words_of(record - 1);
      if (!std::lexicographical_compare(words, words + key_words_, before, before + key_words_)) {
        break;
      }
      std::swap_ranges(before, words, words);
    }
  }
}

/// How many low bits of a word need no pass, because the keys in them never fall. The entries of a
/// transposed matrix, say, are in the order of their last key already.
int Records::bits_in_order(int word) const {
  for (const Field& field : std::span(fields_).first(key_count_)) {
    if (field.word != word) {
      continue;
    }
    const uint64_t mask = field.mask << field.shift | ((uint64_t{1} << field.shift) - 1);
    int64_t record = 1;
    while (record < count_ &&
           (words_of(record - 1)[word] & mask) <= (words_of(record)[word] & mask)) {
      ++record;
    }
    if (record == count_) {
      return std::popcount(mask);
    }
  }
  return 0;
}

/// One pass of a radix sort.
void Records::distribute(int word, int shift, int bits, Buffer& spare) {
  const int64_t stride = key_words_ + 1;
  const uint64_t mask = (uint64_t{1} << bits) - 1;
  const uint64_t* begin = words_of(0);
  const uint64_t* end = words_of(count_);
  std::array<int64_t, size_t{1} << most_digit_bits> places;
  std::fill_n(places.begin(), mask + 1, 0);
  for (const uint64_t* record = begin; record != end; record += stride) {
    places[record[word] >> shift & mask] += stride;
  }
  std::exclusive_scan(places.begin(), places.begin() + mask + 1, places.begin(), int64_t{0});
  auto* sorted = spare.data<uint64_t>();
  for (const uint64_t* record = begin; record != end; record += stride) {
    int64_t& place = places[record[word] >> shift & mask];
    uint64_t* copy = sorted + std::exchange(place, place + stride);
    copy[0] = record[0];  // Most records have just these two words.
    copy[1] = record[1];
    for (int64_t rest = 2; rest < stride; ++rest) {
      copy[rest] = record[rest];
    }
  }
  std::swap(buffer_, spare);
}

}  // namespace weft::runtime
