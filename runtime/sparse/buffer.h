// Memory for arrays whose final size is not known. Large ones are mapped, so they grow without a
// copy, and the process keeps a bounded number of those that were released: touching fresh pages
// can cost as much as computing what goes in them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace weft::runtime {

/// A growing array takes over the last block that had the same use, whatever its size, since a
/// kernel that is called again probably needs as much again.
enum class Use : uint8_t { Fixed, Marks, Coordinates, Values, Text, Zeros, Reservation };

/// A function that gives false has run out of memory, and has recorded a message.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(Use use) : use_(use) {}
  Buffer(Buffer&& other) noexcept : use_(other.use_) { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    if (data_ != nullptr) {
      release();
    }
  }

  /// Makes room for `count` elements, keeping the contents. A Reservation starts as zeros, and
  /// takes memory only where it is touched. Zeros start so too, and must be left so: a large block
  /// of them is then never cleared again.
  [[nodiscard]] bool reserve(int64_t count, int64_t element_bytes);

  /// Moves the first `bytes` to a smaller block, if this one would be mostly wasted on them.
  void trim(int64_t bytes);

  template <class T = char>
  T* data() const {
    return static_cast<T*>(data_);
  }
  int64_t bytes() const { return static_cast<int64_t>(bytes_); }

 private:
  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    std::swap(use_, other.use_);
    std::swap(is_mapped_, other.is_mapped_);
  }

  bool acquire(size_t bytes);
  bool extend_mapping(size_t bytes);
  void release();

  void* data_ = nullptr;
  size_t bytes_ = 0;
  Use use_ = Use::Fixed;
  bool is_mapped_ = false;
};

}  // namespace weft::runtime
