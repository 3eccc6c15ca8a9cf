#include "autosched/dense/persistence.h"

#include <algorithm>
#include <ranges>

#include "autosched/base/chain_writer.h"
#include "autosched/base/merge_chain.h"
#include "autosched/base/written_part.h"
#include "autosched/model/model.h"
#include "schedule/build_stages.h"
#include "schedule/plan.h"
#include "schedule/recurrence/cycles.h"

namespace weft::autosched {
namespace {

using schedule::Loop;
using schedule::Pipeline;
using schedule::Site;
using schedule::Stage;

// A step with more keeps the GPU busy while the next is launched, and with a full grid.
constexpr double most_elements_in_step = 1 << 20;
constexpr double most_terms_in_step = 1 << 27;
/// Waiting for the device costs about this much more than a launch.
constexpr double cost_of_waiting = 8;

bool is_parallel(const Loop& loop) {
  return loop.kind == ir::LoopKind::Parallel;
}

class Steps {
 public:
  Steps(const Pipeline& placed, const Model& at_root) : placed_(placed), at_root_(at_root) {}

  /// A stage that the host launches again and again, if all such launches are short.
  const Stage* short_launch() const {
    const bool waits = std::ranges::any_of(placed_.stages, [](const Stage& stage) {
      return stage.recurrence != 0 &&
             (stage.skip || (stage.member && (!stage.member->node_dimensions.empty() ||
                                              !stage.member->stops.empty())));
    });
    const Stage* innermost = nullptr;
    double most = 1;
    for (const Stage& stage : placed_.stages) {
      if (const double count = launches_of(stage); count > most) {
        most = count;
        innermost = &stage;
      }
    }
    const double share = most * (waits ? cost_of_waiting : 1);
    const bool is_long = std::ranges::any_of(placed_.stages, [&](const Stage& stage) {
      return innermost != nullptr && launches_of(stage) == most &&
             (size_of(stage, false) > share * most_elements_in_step ||
              size_of(stage, true) > share * most_terms_in_step);
    });
    return is_long ? nullptr : innermost;
  }

 private:
  std::vector<Extent> extents_of(const Stage& stage) const {
    const auto same = std::ranges::find(at_root_.pipeline.stages, stage.name, &Stage::name);
    const bool is_known = same != at_root_.pipeline.stages.end() && !stage.name.empty() &&
                          same->loops.size() == stage.loops.size();
    return is_known ? at_root_.estimates.loop_extents(*same, at_root_.estimates.region(*same))
                    : std::vector<Extent>(stage.loops.size());
  }

  double size_of(const Stage& stage, bool with_terms) const {
    const std::vector<Extent> extents = extents_of(stage);
    double size = 1;
    for (size_t level = 0; level < extents.size(); ++level) {
      size *=
          with_terms || !stage.loops[level].reduces ? static_cast<double>(extents[level].count) : 1;
    }
    return size;
  }

  /// 0 if it is no kernel of a recurrence.
  double launches_of(const Stage& stage) const {
    constexpr double likely_waves = 16;
    const auto grid = std::ranges::find_if(stage.loops, is_parallel);
    if (!stage.member || grid == stage.loops.end()) {
      return 0;
    }
    double count = stage.member->node_dimensions.empty() ? 1 : likely_waves;
    const int outside = static_cast<int>(grid - stage.loops.begin()) - 1;
    for (Site site{const_cast<Stage*>(&stage), outside}; site.stage != nullptr;
         site = site.stage->compute_site) {
      const std::vector<Extent> extents = extents_of(*site.stage);
      for (int level = 0; level <= site.level; ++level) {
        if (is_parallel(site.stage->loops[level])) {
          return 0;
        }
        count *= is_led(*site.stage, level) ? 1 : static_cast<double>(extents[level].count);
      }
    }
    return count;
  }

  /// Whether a leader further out has fixed the loop's index.
  static bool is_led(const Stage& stage, int level) {
    for (size_t d = 0; stage.member && d < stage.member->links.size(); ++d) {
      if (stage.member->links[d] &&
          std::ranges::count(origins_of(stage, stage.loops[level].variable),
                             stage.indices[d].index) > 0) {
        return true;
      }
    }
    return false;
  }

  const Pipeline& placed_;
  const Model& at_root_;
};

}  // namespace

bool remove_persistence(schedule::Schedule& schedule) {
  bool found = false;
  for (schedule::Chain& chain : schedule.chains) {
    const auto is_added = [&](const schedule::Directive& directive) {
      return !chain.reason.empty() && directive.name.text == "persistent";
    };
    if (std::erase_if(chain.directives, is_added) > 0) {
      found = true;
      chain.reason = chain.reason.substr(0, chain.reason.rfind("; "));
    }
  }
  std::erase_if(schedule.chains,
                [](const schedule::Chain& chain) { return chain.directives.empty(); });
  for (schedule::Specialization& special : schedule.specializations) {
    found = remove_persistence(special.schedule) || found;
  }
  return found;
}

void add_persistence(const Attempt& attempt, schedule::Schedule& schedule) {
  const Request& request = attempt.request;
  if (Pipeline stages = schedule::build_stages(request.program); mark_recurrences(stages) == 0) {
    return;
  }
  const Pipeline placed = schedule::sketch(request.program, schedule, request.check_element);
  const Pipeline at_root = plan_at_root(request.program, schedule, request.check_element);
  const Model model(request, at_root, attempt.assumptions, attempt.variant);
  const Written written(attempt.written, attempt.caution);
  const Stage* step = Steps(placed, model).short_launch();
  const auto is_open = [&](const Stage& stage) {
    return !written.is_named(stage.name) || written.has(stage.name, "auto");
  };
  const auto is_settled = [&](const Stage& stage) {
    return stage.recurrence != 0 && !stage.name.empty() &&
           (!is_open(stage) || attempt.caution.covers(stage.name));
  };
  if (step == nullptr || std::ranges::any_of(placed.stages, is_settled) ||
      !model.decide(*step, "persistent", true, true)) {
    return;
  }
  std::set<int> recurrences;
  for (const Stage& stage : placed.stages) {
    const bool is_first = stage.recurrence == 0 || (stage.member && !stage.name.empty() &&
                                                    stage.compute_site.stage == nullptr &&
                                                    recurrences.insert(stage.recurrence).second);
    if (is_first && !stage.name.empty() && stage.kind != schedule::StageKind::Block &&
        stage.compute_site.stage == nullptr && !stage.prepared && !stage.is_conversion &&
        !placed.program.tensor(stage.tensor).format && is_open(stage)) {
      ChainWriter chain(stage);
      chain.add("persistent")
          .because(stage.recurrence != 0 ? "its steps are short, so one kernel runs them all"
                                         : "in the same kernel");
      merge_chain(chain, schedule);
    }
  }
}

}  // namespace weft::autosched
