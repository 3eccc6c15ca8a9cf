#include "autosched/tune/search.h"

#include <algorithm>
#include <cmath>

namespace weft::autosched {
namespace {

/// A stage that takes no time may still be in the way of another.
constexpr double least_share = 0.02;
/// Stands for the time of a candidate that was refused, or was no different.
constexpr double useless_ratio = 1.5;
/// A smaller gain is likely to be noise.
constexpr double gain_ratio = 0.995;

/// 1 for a candidate that was as fast as the best, and a third for one that was 10% slower.
double closeness(double ratio) {
  return 1 / (1 + 20 * std::max(ratio - 1, -0.03));
}

}  // namespace

Search::Search(std::vector<Choices::Decision> decisions, TimeShares shares)
    : decisions_(std::move(decisions)), shares_(std::move(shares)) {}

Choices::Overrides Search::next() {
  if (std::vector<Move> gains = small_gains(); gains.size() > 1 && gains != last_gains_) {
    last_ = last_gains_ = std::move(gains);
  } else if (const std::optional<Move> move = most_promising()) {
    last_ = {*move};
  } else {
    last_ = random_mix();
  }
  return with(last_);
}

void Search::record(std::optional<double> ratio) {
  if (last_.size() == 1) {
    trials_[last_[0]] = {ratio.value_or(useless_ratio), generation_};
  }
}

void Search::adopt(std::vector<Choices::Decision> decisions) {
  best_ = with(last_);
  decisions_ = std::move(decisions);
  ++generation_;
  // The other options of these decisions were measured against what has just been beaten.
  for (auto& [move, trial] : trials_) {
    if (std::ranges::count(last_, move.first, &Move::first) > 0) {
      trial.ratio = std::max(trial.ratio, 1.0) + 0.1;
    }
  }
}

std::vector<Search::Move> Search::moves() const {
  std::vector<Move> all;
  for (const auto& [key, options] : decisions_) {
    const size_t taken = best_.contains(key) ? best_.at(key) : 0;
    for (size_t rank = 0; rank < options; ++rank) {
      if (rank != taken) {
        all.emplace_back(key, rank);
      }
    }
  }
  return all;
}

double Search::promise(const Move& move) const {
  const auto& [key, rank] = move;
  const auto share = shares_.find(key.substr(0, key.find('/')));
  const double weight = least_share + (share != shares_.end() ? share->second : 1);
  if (const auto trial = trials_.find(move); trial != trials_.end()) {
    return weight * closeness(trial->second.ratio) / 8;
  }
  // Where the nearer options have all been much slower, the model's order can be believed.
  std::optional<double> nearest;
  for (auto trial = trials_.lower_bound({key, 0});
       trial != trials_.end() && trial->first.first == key; ++trial) {
    nearest = std::min(nearest.value_or(trial->second.ratio), trial->second.ratio);
  }
  return weight * std::sqrt(closeness(nearest.value_or(1))) /
         static_cast<double>(std::max<size_t>(rank, 1));
}

std::optional<Search::Move> Search::most_promising() const {
  std::optional<Move> best;
  double most = 0;
  for (const Move& move : moves()) {
    const auto trial = trials_.find(move);
    const bool is_new = trial == trials_.end() || trial->second.generation < generation_;
    if (const double value = is_new ? promise(move) : 0; value > most) {
      best = move;
      most = value;
    }
  }
  return best;
}

/// For each decision, the best option that gained too little to be confirmed alone.
std::vector<Search::Move> Search::small_gains() const {
  std::vector<Move> gains;
  for (const Move& move : moves()) {
    const auto trial = trials_.find(move);
    if (trial == trials_.end() || trial->second.ratio > gain_ratio) {
      continue;
    }
    if (gains.empty() || gains.back().first != move.first) {
      gains.push_back(move);
    } else if (trial->second.ratio < trials_.at(gains.back()).ratio) {
      gains.back() = move;
    }
  }
  return gains;
}

std::vector<Search::Move> Search::random_mix() {
  const std::vector<Move> all = moves();
  std::vector<double> weights;
  for (const Move& move : all) {
    weights.push_back(promise(move));
  }
  std::discrete_distribution<size_t> draw(weights.begin(), weights.end());
  std::vector<Move> mix;
  for (size_t count = 2 + random_() % 2; count > 0 && !all.empty(); --count) {
    mix.push_back(all[draw(random_)]);
  }
  return mix;
}

Choices::Overrides Search::with(const std::vector<Move>& changes) const {
  Choices::Overrides overrides = best_;
  for (const auto& [key, rank] : changes) {
    overrides[key] = rank;
  }
  std::erase_if(overrides, [](const auto& entry) { return entry.second == 0; });
  return overrides;
}

}  // namespace weft::autosched
