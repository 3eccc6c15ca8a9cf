#include "frontend/loops/paces.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "frontend/loops/latches.h"
#include "frontend/loops/outsiders.h"
#include "frontend/loops/step_reads.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// A lag grows without end around a recurrence that runs backwards.
constexpr int64_t longest_lag = 64;

using Dimension = std::pair<Symbol, size_t>;

struct Demand {
  Pace pace;
  bool is_in_step = false;  // Some read takes just the reader's step, and not all up to it.
};

/// Widens `demand` to cover `more`, and gives whether that changed it.
bool cover(Demand& demand, const Demand& more) {
  const Demand old = demand;
  demand.is_in_step = demand.is_in_step || more.is_in_step;
  demand.pace.lag = std::max(demand.pace.lag, more.pace.lag);
  for (const auto& [count, owners] : more.pace.counts) {
    auto& common = demand.pace.counts.try_emplace(count, owners).first->second;
    for (size_t d = 0; d < owners.size(); ++d) {
      common[d] = common[d] == owners[d] ? owners[d] : std::nullopt;
    }
  }
  return demand.is_in_step != old.is_in_step || demand.pace.lag != old.pace.lag ||
         demand.pace.counts != old.pace.counts;
}

/// Passes demands from readers to sources until they settle. A dimension starts with none.
class DemandSolver {
 public:
  explicit DemandSolver(const Program& program)
      : program_(program), reads_(find_step_reads(program)) {}

  std::map<Dimension, Demand> run() {
    // What a dimension passed on before it turned out to be unbounded is too much, so start over.
    for (size_t known = SIZE_MAX; std::exchange(known, unbounded_.size()) != unbounded_.size();) {
      demands_.clear();
      for (const auto& [symbol, tensor] : program_.tensors) {
        if (tensor.latched_dimension) {
          demands_[{symbol, *tensor.latched_dimension}] = {tensor.paces.front(), true};
        }
      }
      for (bool changed = true; std::exchange(changed, false);) {
        for (const StepRead& read : std::views::reverse(reads_)) {
          changed = pass_on(read) || changed;
        }
      }
    }
    return std::move(demands_);
  }

 private:
  bool pass_on(const StepRead& read) {
    const Dimension source{read.source, read.dimension};
    if (unbounded_.contains(source) ||
        read.dimension == program_.tensor(read.source).latched_dimension) {
      return false;
    }
    std::vector<Demand> bounds;
    for (const StepRead::PastIndex& index : read.past_indices) {
      const Dimension reader{read.reader, index.dimension};
      if (unbounded_.contains(reader)) {
        continue;
      }
      if (!demands_.contains(reader)) {
        return false;
      }
      bounds.push_back(moved(demands_.at(reader), read, index));
    }
    for (const Pace& pace : read.past_counts) {
      bounds.push_back({pace});
    }
    // Under small fixed sizes a constant bounds everything, but only counts stop a loop.
    std::erase_if(bounds, [](const Demand& bound) { return bound.pace.lag > longest_lag; });
    const auto best = std::ranges::min_element(bounds, {}, [](const Demand& bound) {
      return std::pair(bound.pace.counts.empty(), bound.pace.lag);
    });
    if (best == bounds.end()) {
      demands_.erase(source);
      return unbounded_.insert(source).second;
    }
    const auto [entry, is_new] = demands_.try_emplace(source, *best);
    return is_new || cover(entry->second, *best);
  }

  static Demand moved(Demand demand, const StepRead& read, const StepRead::PastIndex& index) {
    demand.is_in_step = demand.is_in_step && index.is_exact;
    demand.pace.dimension = read.dimension;
    demand.pace.lag += std::clamp(index.offset, -longest_lag, 4 * longest_lag);
    demand.pace.lag = std::max(demand.pace.lag, -longest_lag);
    for (auto& [count, owners] : demand.pace.counts) {
      for (std::optional<size_t>& owner : owners) {
        owner = owner ? read.passed_on[*owner] : std::nullopt;
      }
    }
    return demand;
  }

  const Program& program_;
  std::vector<StepRead> reads_;
  std::map<Dimension, Demand> demands_;
  std::set<Dimension> unbounded_;
};

bool share_a_count(const Pace& first, const Pace& second) {
  return std::ranges::any_of(
      first.counts, [&](const auto& entry) { return second.counts.contains(entry.first); });
}

}  // namespace

void find_paces(Program& program) {
  const std::map<Dimension, Demand> demands = DemandSolver(program).run();
  // A pace counts from 0. A tensor without one is still in the loop if a step of that needs it.
  const Origins origins = find_origins(program);
  // A loop moves along one dimension of a tensor, although `score[t, s]` may be bounded in two.
  for (const bool in_step : {true, false}) {
    for (const auto& [dimension, demand] : demands) {
      std::vector<Pace>& paces = program.tensors.at(dimension.first).paces;
      const auto has_its_count = [&](const Pace& pace) { return share_a_count(pace, demand.pace); };
      if (demand.is_in_step == in_step && !origins.contains(dimension) &&
          !demand.pace.counts.empty() && std::ranges::none_of(paces, has_its_count)) {
        paces.push_back(demand.pace);
      }
    }
  }
  release_outsiders(program);
}

}  // namespace weft::frontend
