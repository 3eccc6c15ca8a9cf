// The order in which blocks, warps and lanes take their turns.
#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string_view>

namespace weft::sim {

struct Order {
  enum class Kind { Forward, Reverse, Seeded };

  Kind kind = Kind::Forward;
  uint64_t seed = 0;
};

/// From `forward`, `reverse`, or a seed in decimal.
std::optional<Order> parse_order(std::string_view text);

class Turns {
 public:
  Turns(Order order, uint64_t blocks);

  uint64_t block_at(uint64_t turn) const;

  /// One of the set bits.
  int pick(uint32_t ready) {
    if (kind_ == Order::Kind::Forward) {
      return std::countr_zero(ready);
    }
    if (kind_ == Order::Kind::Reverse) {
      return 31 - std::countl_zero(ready);
    }
    const int start = static_cast<int>(draw() % 32);
    return (start + std::countr_zero(std::rotr(ready, start))) % 32;
  }

 private:
  uint32_t draw() {
    state_ = (state_ * 6364136223846793005U) + 1442695040888963407U;
    return state_ >> 32;
  }

  Order::Kind kind_;
  uint64_t state_;
  // Blocks go by steps around a circle, which needs no memory however many there are.
  uint64_t blocks_;
  uint64_t first_ = 0;
  uint64_t step_ = 1;
};

}  // namespace weft::sim
