#include "autosched/sparse/loop_order.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace weft::autosched {
namespace {

using Order = std::vector<size_t>;

constexpr size_t most_permuted_loops = 5;
constexpr size_t most_ranked_orders = 6;
/// Orders that a stage of many loops may try.
constexpr size_t most_tried_orders = 600;
/// Less than this is within what the model can tell.
constexpr double least_gain = 0.98;

class OrderSearch {
 public:
  OrderSearch(const Traversal& traversal, const Setting& setting)
      : traversal_(traversal), setting_(setting), written_(traversal.axes.size()) {
    std::iota(written_.begin(), written_.end(), 0);
  }

  std::vector<Ordering> run() {
    if (written_.size() - setting_.pinned <= most_permuted_loops) {
      Order order = written_;
      do {
        consider(order);
      } while (std::next_permutation(order.begin() + setting_.pinned, order.end()));
    } else {
      consider(written_);
      for (size_t first = setting_.pinned; first < written_.size(); ++first) {
        consider(greedy_from(first));
      }
      while (tried_.size() < most_tried_orders && moves_a_loop()) {
      }
    }
    return std::move(ranked_);
  }

 private:
  /// Gives whether it is the best so far.
  bool consider(const Order& order) {
    if (!tried_.insert(order).second) {
      return false;
    }
    Ordering costed = cost_order(traversal_, setting_, order);
    const auto place = std::ranges::find_if(
        ranked_, [&](const Ordering& other) { return costed.time < least_gain * other.time; });
    const bool is_best = place == ranked_.begin();
    if (!(costed.time < impossible)) {
      return false;
    }
    ranked_.insert(place, std::move(costed));
    ranked_.resize(std::min(ranked_.size(), most_ranked_orders));
    return is_best;
  }

  /// Each next loop is the one that leaves the fewest points.
  Order greedy_from(size_t first) const {
    Order order = written_;
    std::swap(order[setting_.pinned], order[first]);
    Indices bound = 0;
    for (auto next = order.begin(); next != order.end(); bound |= bit(*next++)) {
      const auto points_with = [&](size_t axis) {
        return is_subset(traversal_.axes[axis].outside, bound)
                   ? traversal_.points(~Clauses{0}, bound | bit(axis))
                   : impossible;
      };
      if (next > order.begin() + setting_.pinned) {
        std::iter_swap(next, std::ranges::min_element(next, order.end(), {}, points_with));
      }
    }
    return order;
  }

  /// Tries each loop of the best order in each other place, until that gains.
  bool moves_a_loop() {
    Order best = written_;
    if (!ranked_.empty()) {
      std::ranges::transform(ranked_.front().steps, best.begin(), &Ordering::Step::axis);
    }
    for (size_t from = setting_.pinned; from < best.size(); ++from) {
      for (size_t to = setting_.pinned; to < best.size(); ++to) {
        Order order = best;
        order.erase(order.begin() + from);
        order.insert(order.begin() + to, best[from]);
        if (tried_.size() < most_tried_orders && consider(order)) {
          return true;
        }
      }
    }
    return false;
  }

  const Traversal& traversal_;
  const Setting& setting_;
  Order written_;
  std::set<Order> tried_;
  std::vector<Ordering> ranked_;
};

}  // namespace

std::vector<Ordering> ranked_orders(const Traversal& traversal, const Setting& setting) {
  return OrderSearch(traversal, setting).run();
}

}  // namespace weft::autosched
