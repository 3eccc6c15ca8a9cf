#include "runtime/sim/order.h"

#include <charconv>
#include <numeric>

namespace weft::sim {

std::optional<Order> parse_order(std::string_view text) {
  if (text == "forward") {
    return Order{Order::Kind::Forward};
  }
  if (text == "reverse") {
    return Order{Order::Kind::Reverse};
  }
  Order order{Order::Kind::Seeded};
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), order.seed);
  return error == std::errc() && stop == text.end() ? std::optional(order) : std::nullopt;
}

Turns::Turns(Order order, uint64_t blocks)
    : kind_(order.kind), state_(order.seed), blocks_(blocks) {
  if (kind_ == Order::Kind::Reverse) {
    first_ = step_ = blocks - 1;
  } else if (kind_ == Order::Kind::Seeded) {
    draw();  // Small seeds all start alike.
    first_ = draw() % blocks;
    do {
      step_ = draw() % blocks;
    } while (std::gcd(step_, blocks) != 1);
  }
}

uint64_t Turns::block_at(uint64_t turn) const {
  return (first_ + (static_cast<__uint128_t>(turn) * step_)) % blocks_;
}

}  // namespace weft::sim
