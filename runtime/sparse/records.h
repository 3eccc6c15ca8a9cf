// Entries packed for sorting: each is a few words of keys and one word of payload.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include <weft/sparse.h>

#include "runtime/sparse/buffer.h"

namespace weft::runtime {

/// A function that gives false has run out of memory.
class Records {
 public:
  /// A record has one key below each extent. The first matters most.
  explicit Records(std::span<const int64_t> extents);

  /// The records are not initialized.
  bool resize(int64_t count) {
    count_ = count;
    return buffer_.reserve(count, (key_words_ + 1) * static_cast<int64_t>(sizeof(uint64_t)));
  }
  int64_t size() const { return count_; }

  void set(int64_t record, const int64_t* keys, uint64_t payload) {
    uint64_t* words = words_of(record);
    uint64_t word = 0;
    for (int key = 0; key < key_count_; ++key) {
      word |= static_cast<uint64_t>(keys[key]) << fields_[key].shift;
      if (fields_[key].ends_word) {
        *words++ = std::exchange(word, 0);
      }
    }
    *words = payload;
  }

  int64_t key(int64_t record, int key) const {
    const Field& field = fields_[key];
    return static_cast<int64_t>(words_of(record)[field.word] >> field.shift & field.mask);
  }
  uint64_t payload(int64_t record) const { return words_of(record)[key_words_]; }

  /// Whether a record has the same keys as the one before it.
  bool repeats(int64_t record) const {
    bool is_same = record > 0;
    for (int word = 0; is_same && word < key_words_; ++word) {
      is_same = words_of(record)[word] == words_of(record - 1)[word];
    }
    return is_same;
  }

  /// Stable, and linear in the number of records.
  bool sort();

 private:
  struct Field {
    int word;
    int shift;
    uint64_t mask;
    bool ends_word;
  };

  uint64_t* words_of(int64_t record) const {
    return buffer_.data<uint64_t>() + record * (key_words_ + 1);
  }

  void sort_by_insertion();
  int bits_in_order(int word) const;
  void distribute(int word, int shift, int bits, Buffer& spare);

  std::array<Field, WEFT_MAX_LEVELS> fields_{};
  int key_count_;
  int key_words_ = 1;
  int64_t count_ = 0;
  Buffer buffer_;
};

}  // namespace weft::runtime
