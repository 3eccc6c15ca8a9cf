#include "autosched/dense/fusion.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "autosched/dense/group_cost.h"
#include "autosched/dense/tilings.h"
#include "schedule/reads.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using schedule::Stage;
using schedule::StageKind;

/// Bounds the time to schedule a group and to compile it.
constexpr size_t most_stages = 24;
/// A member is tried even if it loses this part of the group's time, as its producers may win more.
constexpr double tolerated_loss = 0.08;
/// Fusion is safer than the model knows, as a size may be larger than its estimate. Around a matrix
/// product it is riskier, as the product has less room for its blocks.
constexpr double bias_without_product = 0.9;
constexpr double bias_with_product = 1.01;
/// So many of the best tilings compete, and a tuner may try more.
constexpr size_t searched_tilings = 5;
constexpr size_t offered_tilings = 16;
constexpr double searched_margin = 1.3;
constexpr double offered_margin = 1.6;

class Fuser {
 public:
  Fuser(const Model& model, const Written& written, const Freedoms& freedoms)
      : model_(model), estimates_(model.estimates), written_(written), freedoms_(freedoms) {
    for (const Stage& stage : model.pipeline.stages) {
      positions_[&stage] = positions_.size();
    }
  }

  std::vector<Group> run() {
    std::vector<Group> groups;
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      if (taken_.contains(&stage) || !can_host(stage)) {
        continue;
      }
      Group group = grow(stage);
      for (const GroupStage& member : group.stages) {
        taken_.insert(member.stage);
      }
      if (group.stages.size() > 1) {
        groups.push_back(std::move(group));
      }
    }
    return groups;
  }

 private:
  /// A group as it grows, under each tiling at once.
  struct Growth {
    std::vector<GroupStage> stages;
    std::vector<GroupCost> tilings;
    std::vector<double> apart;  // By the number of stages less 1: their cycles if each is at root.
    std::vector<double> gains;  // The same for what the best tiling saves.
    size_t first_product = most_stages;
  };

  bool can_host(const Stage& stage) const {
    const Freedom& freedom = freedoms_.at(&stage);
    if (stage.name.empty() || stage.is_gathered || stage.recurrence != 0 ||
        stage.block != nullptr || stage.prepared || stage.indices.empty() ||
        freedom.host != nullptr || written_.caution().covers(stage.name) ||
        written_.is_placed(stage.name) || written_.shares_loops(stage.name)) {
      return false;
    }
    // What a sparse loop visits is not what its sizes say.
    return freedom.pinned_loops == 0 ? freedom.is_open && freedom.may_use_threads
                                     : !has_sparse_tensors(model_.pipeline);
  }

  const Profile& profile(const Stage& stage) {
    return profiles_.try_emplace(&stage, estimates_, stage).first->second;
  }

  void offer_producers(const Stage& reader, const Stage& host,
                       std::map<size_t, const Stage*>& offered) const {
    for (const ir::Symbol& tensor : tensors_read(reader)) {
      const Stage* producer = estimates_.definition(tensor);
      const Freedom* freedom = producer != nullptr ? &freedoms_.at(producer) : nullptr;
      if (freedom != nullptr && !producer->prepared &&
          (freedom->may_move || freedom->host == &host)) {
        offered.emplace(positions_.at(producer), producer);
      }
    }
  }

  double biased(const Growth& growth, const GroupCost& tiling, size_t stages) const {
    return tiling.cycles(stages) *
           (growth.first_product < stages ? bias_with_product : bias_without_product);
  }

  void start(Growth& growth, const Stage& host) {
    for (Tiling& tiling : tilings_of(estimates_, host, freedoms_.at(&host))) {
      growth.tilings.emplace_back(estimates_, profile(host), std::move(tiling));
    }
    growth.apart = {profile(host).cycles};
    growth.gains = {0};
    growth.first_product = profile(host).nest.is_contraction() ? 0 : most_stages;
    // A written host runs the same with members or without.
    if (freedoms_.at(&host).pinned_loops > 0 && !growth.tilings.empty()) {
      growth.apart = {growth.tilings.front().cycles(1)};
    }
  }

  bool try_member(Growth& growth, const Stage& stage, const std::vector<AxisSet>& axes) {
    const size_t size = growth.stages.size() + 1;
    const Freedom& freedom = freedoms_.at(&stage);
    if (freedom.host != nullptr) {
      // The written schedule has placed it, so the rest can join it only there.
      std::erase_if(growth.tilings, [&](const GroupCost& tiling) {
        return tiling.group(1).tiling.written_level != freedom.level;
      });
    }
    const size_t first_product = growth.first_product;
    if (profile(stage).nest.is_contraction()) {
      growth.first_product = std::min(first_product, size - 1);
    }
    double together = std::numeric_limits<double>::infinity();
    for (GroupCost& tiling : growth.tilings) {
      tiling.add(profile(stage), axes);
      together = std::min(together, biased(growth, tiling, size));
    }
    const double apart =
        freedom.host != nullptr ? together : growth.apart.back() + profile(stage).cycles;
    if (std::isinf(together) ||
        apart - together < growth.gains.back() - tolerated_loss * apart - 200) {
      for (GroupCost& tiling : growth.tilings) {
        tiling.keep_first(size - 1);
      }
      growth.first_product = first_product;
      return false;
    }
    growth.stages.push_back({&stage, axes});
    growth.apart.push_back(apart);
    growth.gains.push_back(apart - together);
    return true;
  }

  /// Adds producers from the last one backwards, and then keeps those up to the greatest gain.
  Group grow(const Stage& host) {
    Growth growth{.stages = {{&host}}};
    for (size_t d = 0; d < host.indices.size(); ++d) {
      growth.stages.front().follows.push_back(AxisSet{1} << d);
    }
    std::map<size_t, const Stage*> offered;
    offer_producers(host, host, offered);
    while (!offered.empty() && growth.stages.size() < most_stages) {
      const Stage& stage = *offered.rbegin()->second;
      offered.erase(std::prev(offered.end()));
      const std::optional<std::vector<AxisSet>> axes =
          axes_followed(estimates_, stage, growth.stages);
      if (!axes || std::ranges::count(*axes, AxisSet{0}) == std::ssize(*axes)) {
        continue;
      }
      if (growth.apart.empty()) {
        start(growth, host);
      }
      if (try_member(growth, stage, *axes)) {
        offer_producers(stage, host, offered);
      }
    }
    return growth.stages.size() > 1 ? settle(growth) : Group();
  }

  /// Tilings whose sizes are within a factor of two run much alike.
  static bool are_alike(const Tiling& a, const Tiling& b) {
    return a.sliding == b.sliding && a.step == b.step &&
           std::ranges::equal(a.sizes, b.sizes, [](int64_t x, int64_t y) {
             return x == y || (x < 2 * y && y < 2 * x);
           });
  }

  Group settle(const Growth& growth) const {
    const size_t size =
        std::max_element(growth.gains.begin() + 1, growth.gains.end()) - growth.gains.begin() + 1;
    std::multimap<double, const GroupCost*> by_cycles;
    for (const GroupCost& tiling : growth.tilings) {
      by_cycles.emplace(biased(growth, tiling, size), &tiling);
    }
    std::vector<std::pair<double, Group>> options;
    const double least = by_cycles.begin()->first;
    size_t competing = 0;
    for (const auto& [cycles, tiling] : by_cycles) {
      if (options.size() == offered_tilings || cycles > offered_margin * least) {
        break;
      }
      Group group = tiling->group(size);
      if (std::ranges::any_of(options, [&](const auto& other) {
            return are_alike(other.second.tiling, group.tiling);
          })) {
        continue;
      }
      const bool competes = options.size() < searched_tilings && cycles <= searched_margin * least;
      const bool is_searched =
          competes && growth.first_product < size && !group.tiling.written_level;
      competing += competes ? 1 : 0;
      options.emplace_back(
          is_searched ? bias_with_product * searched_cycles(estimates_, group) : cycles,
          std::move(group));
    }
    const auto apart =
        options.emplace(options.begin() + competing, growth.apart[size - 1], Group());
    std::ranges::stable_sort(options.begin(), apart + 1, {}, &std::pair<double, Group>::first);
    const double limit = offered_margin * options.front().first;
    std::erase_if(options, [&](const auto& option) { return option.first > limit; });
    return model_.pick(*growth.stages.front().stage, "fusion", options).second;
  }

  const Model& model_;
  const Estimates& estimates_;
  const Written& written_;
  const Freedoms& freedoms_;
  std::map<const Stage*, size_t> positions_;
  std::map<const Stage*, Profile> profiles_;
  std::set<const Stage*> taken_;
};

}  // namespace

std::vector<Group> fuse_stages(const Model& model, const Written& written,
                               const Freedoms& freedoms) {
  return Fuser(model, written, freedoms).run();
}

}  // namespace weft::autosched
