// Random choices that are the same for one seed with every compiler and library.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <utility>
#include <vector>

namespace weft::fuzz {

/// One way to go on, chosen in proportion to its weight. A weight of 0 rules it out.
template <typename Result>
struct Option {
  int weight;
  std::function<Result()> take;
};

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  /// SplitMix64.
  uint64_t bits() {
    uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  size_t below(size_t count) { return bits() % count; }
  /// Both ends included.
  int between(int least, int most) { return least + static_cast<int>(below(most - least + 1)); }
  bool percent(int chance) { return between(0, 99) < chance; }

  template <typename Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  template <typename Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }

  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t count = items.size(); count > 1; --count) {
      std::swap(items[count - 1], items[below(count)]);
    }
  }

  template <typename Result>
  Result choose(std::initializer_list<Option<Result>> options) {
    int total = 0;
    for (const Option<Result>& option : options) {
      total += option.weight;
    }
    const Option<Result>* chosen = options.begin();
    for (int ticket = between(0, total - 1); ticket >= chosen->weight; ++chosen) {
      ticket -= chosen->weight;
    }
    return chosen->take();
  }

 private:
  uint64_t state_;
};

}  // namespace weft::fuzz
