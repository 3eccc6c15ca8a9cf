#include "runtime/sparse/bundles.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "runtime/sparse/arena.h"

namespace weft::runtime {
namespace {

/// A bundle in which fewer steps than one in so many are real is slower than its rows one by one.
constexpr int64_t most_padding = 3;
/// Lengths that agree in so many leading bits are alike: they differ by under an eighth.
constexpr int significant_bits = 4;
constexpr size_t classes = 64 << (significant_bits - 1);
/// Starting a row or a bundle costs as much as so many of its steps.
constexpr int64_t starting_steps = 2;

/// Rises with the length.
size_t class_of(uint64_t length) {
  const int dropped = std::max(static_cast<int>(std::bit_width(length)) - significant_bits, 0);
  return (static_cast<size_t>(dropped) << (significant_bits - 1)) + (length >> dropped);
}

template <class Index>
class Bundler {
 public:
  Bundler(const weft_sparse& matrix, int64_t lanes, Bundles& result)
      : matrix_(matrix),
        starts_(static_cast<const Index*>(matrix.levels[1].starts)),
        lanes_(lanes),
        result_(result) {}

  bool run(int64_t begin, int64_t end, bool with_values) {
    const int64_t first = std::clamp<int64_t>(0, begin, end);
    const int64_t last = std::clamp(matrix_.levels[0].count, first, end);
    const int64_t most_left_over = std::min(last - first, static_cast<int64_t>(classes) * lanes_);
    result_.rows = rows_ = result_.storage.add<Index>(last - first);
    result_.lone_rows = lone_rows_ =
        result_.storage.add<int64_t>((first - begin) + (end - last) + most_left_over);
    if (rows_ == nullptr || lone_rows_ == nullptr) {
      return false;
    }
    leave_alone(begin, first);
    leave_alone(last, end);
    return group_rows(first, last) && place_bundles() && cut_tasks() &&
           interleave(static_cast<const Index*>(matrix_.levels[1].coordinates),
                      result_.coordinates) &&
           (!with_values || with_value_type(matrix_.dtype.bits, [&]<class Value>(Value) {
             return interleave(static_cast<const Value*>(matrix_.values), result_.values);
           }));
  }

 private:
  int64_t length_of(int64_t row) const {
    return row < 0 || row >= matrix_.levels[0].count ? 0 : starts_[row + 1] - starts_[row];
  }

  void leave_alone(int64_t begin, int64_t end) {
    std::iota(lone_rows_ + alone_, lone_rows_ + alone_ + (end - begin), begin);
    alone_ += end - begin;
  }

  /// Each class of lengths collects rows until it has a bundle. So the rows of a bundle lie close
  /// together if their length is common, and bundles come roughly in the order of their rows.
  bool group_rows(int64_t begin, int64_t end) {
    Buffer room;
    if (!room.reserve(static_cast<int64_t>(classes) * lanes_, sizeof(Index))) {
      return false;
    }
    auto* waiting = room.data<Index>();
    std::array<int32_t, classes> sizes{};
    for (int64_t row = begin; row < end; ++row) {
      const size_t like = class_of(length_of(row));
      Index* bundle = waiting + (like * lanes_);
      bundle[sizes[like]++] = static_cast<Index>(row);
      if (sizes[like] == lanes_) {
        add_bundle(bundle);
        sizes[like] = 0;
      }
    }
    Index* next = waiting;
    for (size_t like = 0; like < classes; ++like) {
      for (int32_t lane = 0; lane < sizes[like]; ++lane) {
        *next++ = waiting[(like * lanes_) + lane];
      }
    }
    group_the_rest({waiting, next});
    return true;
  }

  void group_the_rest(std::span<Index> rest) {
    std::ranges::sort(rest, {}, [&](Index row) { return std::pair(-length_of(row), row); });
    while (!rest.empty()) {
      const std::span<Index> longest = rest.first(std::min<size_t>(rest.size(), lanes_));
      int64_t entries = 0;
      std::ranges::for_each(longest, [&](Index row) { entries += length_of(row); });
      if (std::ssize(longest) == lanes_ && entries * most_padding >= lanes_ * length_of(rest[0])) {
        add_bundle(rest.data());
        rest = rest.subspan(lanes_);
      } else {
        lone_rows_[alone_++] = rest[0];
        rest = rest.subspan(1);
      }
    }
  }

  void add_bundle(const Index* rows) { std::copy_n(rows, lanes_, rows_ + (bundles_++ * lanes_)); }

  bool place_bundles() {
    auto* lengths = result_.storage.add<Index>(bundles_ * lanes_);
    auto* steps = result_.storage.add<int64_t>(bundles_ + 1);
    if (lengths == nullptr || steps == nullptr) {
      return false;
    }
    std::transform(rows_, rows_ + (bundles_ * lanes_), lengths,
                   [&](Index row) { return static_cast<Index>(length_of(row)); });
    steps[0] = 0;
    for (int64_t bundle = 0; bundle < bundles_; ++bundle) {
      const Index* first = lengths + (bundle * lanes_);
      steps[bundle + 1] = steps[bundle] + *std::max_element(first, first + lanes_);
    }
    result_.lengths = lengths;
    result_.bundle_steps = steps;
    return true;
  }

  bool cut_tasks() {
    const int64_t most = bundles_ + alone_ + 1;
    auto* task_bundles = result_.storage.add<int64_t>(most);
    auto* task_rows = result_.storage.add<int64_t>(most);
    if (task_bundles == nullptr || task_rows == nullptr) {
      return false;
    }
    const int64_t* steps = result_.bundle_steps;
    int64_t bundle = task_bundles[0] = 0;
    int64_t row = task_rows[0] = 0;
    while (bundle < bundles_ || row < alone_) {
      int64_t work = 0;
      for (; bundle < bundles_ && work < WEFT_RT_BUNDLED_TASK; ++bundle) {
        work += (steps[bundle + 1] - steps[bundle] + starting_steps) * lanes_;
      }
      for (; row < alone_ && work < WEFT_RT_BUNDLED_TASK; ++row) {
        work += (length_of(lone_rows_[row]) + starting_steps) * most_padding;
      }
      task_bundles[++result_.tasks] = bundle;
      task_rows[result_.tasks] = row;
    }
    result_.task_bundles = task_bundles;
    result_.task_rows = task_rows;
    return true;
  }

  template <class T>
  bool interleave(const T* entries, const void*& result) {
    const int64_t* steps = result_.bundle_steps;
    T* const all = result_.storage.add<T>(steps[bundles_] * lanes_);
    for (int64_t bundle = 0; all != nullptr && bundle < bundles_; ++bundle) {
      T* const first = all + (steps[bundle] * lanes_);
      std::fill(first, all + (steps[bundle + 1] * lanes_), T{0});
      for (int64_t lane = 0; lane < lanes_; ++lane) {
        const Index row = rows_[(bundle * lanes_) + lane];
        for (int64_t step = 0, length = length_of(row); step < length; ++step) {
          first[(step * lanes_) + lane] = entries[starts_[row] + step];
        }
      }
    }
    result = all;
    return all != nullptr;
  }

  const weft_sparse& matrix_;
  const Index* starts_;
  int64_t lanes_;
  Bundles& result_;
  Index* rows_ = nullptr;
  int64_t* lone_rows_ = nullptr;
  int64_t bundles_ = 0;
  int64_t alone_ = 0;
};

}  // namespace
}  // namespace weft::runtime

const weft_rt_bundles* weft_rt_bundle_rows(weft_rt_arena* arena, const weft_sparse* matrix,
                                           int64_t begin, int64_t end, int32_t lanes,
                                           int32_t with_values) {
  using namespace weft::runtime;
  Bundles* bundles = arena->bundles.add();
  const auto fill = [&]<class Index>(Index) {
    return Bundler<Index>(*matrix, lanes, *bundles)
        .run(begin, std::max(begin, end), with_values != 0);
  };
  return bundles != nullptr && with_index_type(matrix->index_bits, fill) ? bundles : nullptr;
}
