#include "autosched/statistics/gather.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <unordered_map>
#include <utility>
#include <vector>

#include "runtime/sparse/walk.h"

namespace weft::autosched {
namespace {

using schedule::Statistics;

constexpr std::array<uint64_t, 4> block_sides{2, 3, 4, 8};

uint64_t hashed(uint64_t seed, uint64_t value) {
  uint64_t mixed = (seed + value + 1) * 0x9e3779b97f4a7c15;
  mixed = (mixed ^ (mixed >> 32)) * 0xd6e8feb86659fd93;
  return mixed ^ (mixed >> 32);
}

/// Counts distinct hashes in any order and in constant memory, by Flajolet's HyperLogLog.
class DistinctCounter {
 public:
  void add(uint64_t hash) {
    uint8_t& longest = longest_runs_[hash >> (64 - bucket_bits)];
    longest = std::max<uint8_t>(longest, std::countr_zero(hash | (uint64_t{1} << 50)) + 1);
  }

  double count() const {
    const auto buckets = static_cast<double>(longest_runs_.size());
    const auto empty = static_cast<double>(std::ranges::count(longest_runs_, 0));
    double sum = 0;
    for (const uint8_t run : longest_runs_) {
      sum += std::ldexp(1.0, -run);
    }
    const double raw = buckets * buckets / (2 * std::log(2.0) * sum);
    return std::round(raw < 2.5 * buckets && empty > 0 ? buckets * std::log(buckets / empty) : raw);
  }

 private:
  static constexpr int bucket_bits = 13;

  std::vector<uint8_t> longest_runs_ = std::vector<uint8_t>(size_t{1} << bucket_bits);
};

/// The entries of each slice along one dimension. A table serves while most slices have none.
class SliceCounter {
 public:
  explicit SliceCounter(int64_t extent) : extent_(extent) {}

  void add(int64_t index) {
    if (!all_.empty()) {
      ++all_[index];
      return;
    }
    ++few_[index];
    if (std::ssize(few_) * slices_per_table_entry > extent_) {
      all_.resize(extent_);
      for (const auto& [slice, count] : std::exchange(few_, {})) {
        all_[slice] = count;
      }
    }
  }

  Statistics::Dimension summary(double entries) const {
    double slices = 0;
    double degree = 0;
    long double squares = 0;
    const auto note = [&](int64_t count) {
      slices += count > 0 ? 1 : 0;
      degree = std::max(degree, static_cast<double>(count));
      squares += static_cast<long double>(count) * count;
    };
    std::ranges::for_each(all_, note);
    std::ranges::for_each(few_, note, &std::pair<const int64_t, int64_t>::second);
    const auto extent = static_cast<double>(extent_);
    const double skew =
        entries > 0 ? static_cast<double>(squares) * extent / (entries * entries) : 1;
    // Rounded as a file holds it, so that saved statistics give the same plan.
    return {extent, {slices, slices}, {degree, degree}, std::ceil(skew * 1000 - 1e-6) / 1000};
  }

 private:
  static constexpr int64_t slices_per_table_entry = 32;

  int64_t extent_;
  std::vector<int64_t> all_;
  std::unordered_map<int64_t, int64_t> few_;
};

}  // namespace

Statistics gather_statistics(const weft_sparse& tensor) {
  const auto rank = static_cast<size_t>(tensor.ndim);
  std::vector<SliceCounter> slices(tensor.shape, tensor.shape + rank);
  std::vector<DistinctCounter> blocks(rank == 2 ? block_sides.size() : 0);
  std::vector<DistinctCounter> fibers(rank > 2 ? rank : 0);
  int64_t count = 0;
  runtime::for_each_entry(tensor, [&](const int64_t* point, int64_t /*position*/) {
    ++count;
    for (size_t d = 0; d < rank; ++d) {
      slices[d].add(point[d]);
    }
    for (size_t n = 0; n < block_sides.size() && rank == 2; ++n) {
      blocks[n].add(hashed(hashed(0, point[0] / block_sides[n]), point[1] / block_sides[n]));
    }
    for (size_t dropped = 0; dropped < fibers.size(); ++dropped) {
      uint64_t hash = 0;
      for (size_t d = 0; d < rank; ++d) {
        hash = d == dropped ? hash : hashed(hash, point[d]);
      }
      fibers[dropped].add(hash);
    }
  });

  const auto entries = static_cast<double>(count);
  Statistics statistics{{entries, entries}};
  for (size_t d = 0; d < rank; ++d) {
    statistics.dimensions.push_back(slices[d].summary(entries));
    statistics.dimensions.back().fibers = rank > 2 ? std::min(fibers[d].count(), entries) : 0;
  }
  for (size_t n = 0; n < blocks.size(); ++n) {
    statistics.blocks[static_cast<int64_t>(block_sides[n])] = std::min(blocks[n].count(), entries);
  }
  return statistics;
}

}  // namespace weft::autosched
