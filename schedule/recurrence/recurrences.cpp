#include "schedule/recurrence/recurrences.h"

#include <fmt/format.h>

#include <algorithm>

#include <ranges>
#include "schedule/directives.h"
#include "schedule/placement.h"
#include "schedule/recurrence/liveness.h"
#include "schedule/recurrence/nesting.h"
#include "schedule/recurrence/shared_directives.h"
#include "schedule/recurrence/stops.h"
#include "schedule/recurrence/waits.h"
#include "schedule/recurrence/waves.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

bool has_recurrences(const Pipeline& pipeline) {
  return std::ranges::any_of(pipeline.stages, &Stage::recurrence);
}

/// The stages whose last placement is `compute_at`.
std::set<std::string> placed_by(const std::vector<Segment>& segments) {
  std::set<std::string> placed;
  for (const Segment& segment : segments) {
    for (const Directive& directive : segment.directives) {
      if (directive.name.text == "compute_at") {
        placed.insert(segment.stage);
      } else if (directive.name.text == "compute_root") {
        placed.erase(segment.stage);
      }
    }
  }
  return placed;
}

bool is_untouched(const Pipeline& pipeline, const Stage& stage) {
  const auto is_inside = [&](const Stage& other) { return other.compute_site.stage == &stage; };
  const auto is_serial = [](const Loop& loop) { return loop.kind == LoopKind::Serial; };
  return stage.member && stage.compute_site.stage == nullptr && !stage.compute_with &&
         stage.packs.empty() && stage.prefetches.empty() && stage.folds.empty() &&
         !stage.accumulate && std::ranges::all_of(stage.loops, is_serial) &&
         std::ranges::equal(stage.loops, all_indices(stage), {}, &Loop::variable, &Binder::index) &&
         std::ranges::none_of(pipeline.stages, is_inside);
}

void refuse_unfit_directives(const Pipeline& pipeline, const Stage& stage) {
  const auto refuse = [&](const Location& location, std::string_view what, const char* remedy) {
    throw Error(location,
                fmt::format("{} is in a recurrence, so it cannot {}", describe(stage), what),
                remedy);
  };
  const Stage* partner = stage.compute_with ? stage.compute_with->site.stage : nullptr;
  if (stage.recurrence == 0) {
    if (partner != nullptr && partner->recurrence != 0) {
      throw Error(stage.compute_with->loop.location,
                  fmt::format("cannot share the loops of {}, which is in a recurrence, with {}, "
                              "which is no definition",
                              describe(*partner), describe(stage)),
                  "leave out `compute_with`");
    }
    return;
  }
  if (pipeline.program.tensor(stage.tensor).format) {
    refuse(stage.location, "be stored sparsely", "remove `format`");
  }
  if (stage.prepared) {
    refuse(*stage.prepared, "be prepared", "remove `prepare()`");
  }
  if (stage.store_at && stage.store_site != (stage.member ? Site() : stage.compute_site)) {
    refuse(stage.store_at->loop.location, "be given a place to be stored",
           "leave it at root, where its storage folds by itself");
  }
  if (partner != nullptr && !stage.member) {
    refuse(stage.compute_with->loop.location, "have both `compute_at` and `compute_with`",
           "keep one of them");
  }
}

/// Lanes run a member's statements side by side, which leaves no room for loops or buffers.
void refuse_inside_lanes(const Pipeline& pipeline, const Stage& member) {
  for (Site site = member.compute_site; site.stage != nullptr; site = site.stage->compute_site) {
    const Loop& loop = site.stage->loops[site.level];
    const bool is_plain = !member.reduction && member.packs.empty() &&
                          std::ranges::count(member.loops, LoopKind::Serial, &Loop::kind) ==
                              std::ssize(member.loops) &&
                          std::ranges::all_of(pipeline.stages, [&](const Stage& other) {
                            return other.member || other.compute_site.stage != &member;
                          });
    if (loop.kind == LoopKind::Vectorized && !is_plain) {
      throw Error(loop.location,
                  fmt::format("cannot vectorize `{}` of {}: {} shares that loop, and has a "
                              "reduction or a schedule of its own",
                              loop.variable.name(), describe(*site.stage), describe(member)),
                  "vectorize a loop that does not carry the recurrence");
    }
  }
}

}  // namespace

Recurrences::Recurrences(Pipeline& pipeline, std::vector<Segment>& segments,
                         const ElementChecker& check_element)
    : pipeline_(pipeline) {
  if (!has_recurrences(pipeline)) {
    return;
  }
  for (const Segment& segment : std::views::reverse(segments)) {
    first_directive_ =
        segment.directives.empty() ? first_directive_ : segment.directives.front().name.location;
  }
  inherit_paces(pipeline);
  // The directives have yet to find their stages, dead ones too, so this looks at a copy.
  Pipeline draft;
  draft.program = pipeline.program;
  draft.stages = pipeline.stages;
  draft.domains = pipeline.domains;
  remove_dead_stages(draft);
  const int count = mark_recurrences(draft);
  const RootRegions regions = choose_members(draft, placed_by(segments));
  IndexSets sets(draft);
  for (int recurrence = 1; recurrence <= count; ++recurrence) {
    const Knot whole =
        whole_knot(draft, recurrence, find_dependences(draft, recurrence, regions, sets));
    auto loops = find_plain_order(whole, claims_, sets);
    if (loops && whole.members.size() > 1 && !segments.empty()) {
      add_claims(*loops, segments, claims_);
      loops = find_plain_order(whole, claims_, sets);
    }
    if (!loops) {
      without_plain_order_.insert(whole.members.back()->tensor);
      continue;
    }
    // Unless the schedule says otherwise they stay the leaders, whatever stages `rfactor` adds.
    for (const PlainLoop& loop : *loops) {
      int& seniority = claims_[loop.leader->tensor].back();
      seniority = std::max(seniority, static_cast<int>(&loops->back() - &loop) + 1);
    }
    segments = hand_to_leaders(*loops, segments);
    for (const auto& [tensor, directives] : plain_directives(*loops, segments)) {
      auto& stage = const_cast<Stage&>(*find_definition(pipeline, tensor));
      for (const Directive& directive : directives) {
        apply_directive(pipeline, stage, directive, check_element);
      }
    }
  }
}

void Recurrences::nest() {
  if (!has_recurrences(pipeline_)) {
    return;
  }
  inherit_paces(pipeline_);
  const int count = mark_recurrences(pipeline_);
  std::set<std::string> placed;
  for (const Stage& stage : pipeline_.stages) {
    if (stage.compute_at && stage.compute_at->stage) {
      placed.insert(stage.name);
    }
  }
  const RootRegions regions = choose_members(pipeline_, placed);
  for (const Stage& stage : pipeline_.stages) {
    refuse_unfit_directives(pipeline_, stage);
  }
  sets_ = std::make_unique<IndexSets>(pipeline_);
  timing_ = std::make_unique<Timing>(pipeline_, *sets_);
  for (int recurrence = 1; recurrence <= count; ++recurrence) {
    const std::vector<Stage*> stages = stages_of(pipeline_, recurrence);
    const auto is_plain = [&](Stage* stage) { return is_untouched(pipeline_, *stage); };
    if (without_plain_order_.contains(stages.back()->tensor) &&
        (find_nodes(stages) || std::ranges::all_of(stages, is_plain))) {
      for (Stage* stage : stages) {
        stage->member->is_ordered_at_run_time = true;
        if (stage->member->node_dimensions.empty()) {
          release_reduction(*stage);
        }
      }
      continue;
    }
    const Dependences& dependences = dependences_[recurrence] =
        find_dependences(pipeline_, recurrence, regions, *sets_);
    nest_members(pipeline_, whole_knot(pipeline_, recurrence, dependences), claims_, *sets_);
    for (const Stage* stage : stages) {
      if (stage->member) {
        refuse_inside_lanes(pipeline_, *stage);
      }
    }
    find_stops(pipeline_, recurrence);
  }
}

std::optional<Violation> Recurrences::check_order() {
  for (const auto& [recurrence, dependences] : dependences_) {
    if (std::optional<Violation> violation = find_violation(dependences, *timing_, *sets_)) {
      violation->has_no_plain_order = std::ranges::any_of(
          stages_of(pipeline_, recurrence),
          [&](const Stage* stage) { return without_plain_order_.contains(stage->tensor); });
      return violation;
    }
  }
  return std::nullopt;
}

void Recurrences::fold_storage() {
  for (const auto& [recurrence, dependences] : dependences_) {
    for (Stage* stage : stages_of(pipeline_, recurrence)) {
      if (stage->member) {
        fold_member(pipeline_, *stage, dependences, *timing_, *sets_);
      }
    }
    settle_latches(pipeline_, recurrence);
    if (first_directive_) {
      require_stops(pipeline_, recurrence, *first_directive_);
    }
  }
}

}  // namespace weft::schedule
