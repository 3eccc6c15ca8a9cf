#include "schedule/recurrence/timing.h"

#include <algorithm>
#include <limits>

#include <ranges>
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/recurrence/members.h"

namespace weft::schedule {
namespace {

using namespace ir;

// In one iteration of a loop: the stages placed there, the packs, the loops further in, and the
// stages that run last. A stage's turn is its position in the pipeline.
constexpr int packs_turn = std::numeric_limits<int>::max() / 2;
constexpr int rest_turn = packs_turn + 1;

// From its first reduction loop inwards, a stage first adds up all terms and then stores results.
constexpr int terms_turn = 0;
constexpr int results_turn = 1;

int first_reduction_level(const Stage& stage) {
  return static_cast<int>(std::ranges::find_if(stage.loops, &Loop::reduces) - stage.loops.begin());
}

/// The outermost of the packs that read `tensor`, be it only in a subscript.
const Pack* outermost_pack(const Stage& stage, const Symbol& tensor) {
  const Pack* outermost = nullptr;
  for (const Read& read : stage.packs.empty() ? std::vector<Read>() : reads_of(stage)) {
    const auto pack = std::ranges::find(stage.packs, read.access.symbol(), &Pack::tensor);
    if (pack != stage.packs.end() && uses(read.access, tensor) &&
        (outermost == nullptr || pack->at.site.level < outermost->at.site.level)) {
      outermost = &*pack;
    }
  }
  return outermost;
}

/// A fused loop's quotient is clamped only for the simplifier's sake, so here it is bounded
/// instead.
Set bind_part(const Let& part, Scope& scope, IndexSets& sets) {
  const bool is_quotient = part.value.op() == Op::Min;
  const size_t side =
      is_quotient && part.value.arg(1).op() == Op::FloorDiv &&
              part.value.arg(1)->newest_variable > part.value.arg(0)->newest_variable
          ? 1
          : 0;
  const bool is_clamped = is_quotient && part.value.arg(side).op() == Op::FloorDiv;
  const Affine value = sets.value(is_clamped ? part.value.arg(side) : part.value, scope);
  scope.indices[part.name] = value;
  return is_clamped ? value <= sets.value(part.value.arg(1 - side), scope) : value.domain();
}

}  // namespace

const LoopSpace& Timing::space_of(const Stage& member) {
  if (const auto found = spaces_.find(&member); found != spaces_.end()) {
    return found->second;
  }
  Facts facts;
  Box region = member.member->span;
  if (const Site& site = member.compute_site; site.stage != nullptr) {
    region =
        linked_region(member, space_of(*site.stage).box_inside(site.level, facts), region, facts);
  }
  std::vector<Binder> domain = all_indices(member);
  for (size_t d = 0; d < region.size(); ++d) {
    domain[d] = {domain[d].index, region[d].begin, region[d].end};
  }
  return spaces_[&member] = make_loop_space(member, std::move(domain), boolean(true), facts);
}

/// Binds the loops of `stage` before `end` that pick an element.
Set Timing::bind_loops(const Stage& stage, size_t end, Scope& scope) {
  const LoopSpace& space = space_of(stage);
  Set iterations = sets_.solver().everything();
  std::set<size_t> bound;
  for (size_t position = 0; position < end; ++position) {
    const Level& level = space.levels[position];
    if (level.reduces) {
      continue;
    }
    bound.insert(position);
    // The data decides which iteration of a loop over positions an element belongs to.
    const Expr extent = level.is_by_position() ? Expr() : level.extent;
    for (const Let& part : level.loaded) {
      if (!part.value->reads_memory && std::ranges::includes(bound, space.levels_of(part.value))) {
        iterations = iterations & bind_part(part, scope, sets_);
      }
    }
    iterations = iterations & sets_.bind({level.index, index_constant(0), extent}, scope);
    for (const Let& part : level.derived) {
      iterations = iterations & bind_part(part, scope, sets_);
    }
  }
  for (const Constraint& constraint : space.constraints) {
    const Expr value = constraint.value.to_expr();
    if (!constraint.on_reduction && std::ranges::includes(bound, space.levels_of(value))) {
      iterations = iterations & sets_.non_negative(value, scope);
    }
  }
  return iterations;
}

Timing::Instance& Timing::instance_of(const Stage& member, Part part) {
  const auto [entry, is_new] = instances_.try_emplace({&member, part});
  Instance& instance = entry->second;
  if (!is_new) {
    return instance;
  }
  sets_.solver().start_query();
  std::vector<Site> sites;
  for (Site site = member.compute_site; site.stage != nullptr; site = site.stage->compute_site) {
    sites.push_back(site);
  }
  instance.around = sets_.elements(pipeline_.domains.at(member.tensor), part);
  for (const Site& site : std::views::reverse(sites)) {
    instance.around = instance.around & bind_loops(*site.stage, site.level + 1, instance.scope);
  }
  const LoopSpace& space = space_of(member);
  instance.own = bind_loops(member, member.loops.size(), instance.scope);
  for (size_t d = 0; d < member.indices.size(); ++d) {
    const Affine subscript = sets_.subscript(part, d);
    const Binder& range = space.domain[d];
    instance.around =
        instance.around & sets_.within(subscript, {range.begin, range.end}, instance.scope);
    instance.own =
        instance.own & subscript.equals(sets_.value(space.values.at(range.index), instance.scope));
  }
  instance.own = (instance.around & instance.own).coalesced();
  return instance;
}

/// Up to the start of `stage`. Inside a reduction or a function, no member is written, so all that
/// happens there counts as happening at its start.
std::vector<Step> Timing::steps_to(const Stage& stage) const {
  const Site& site = stage.compute_site;
  if (site.stage != nullptr && !site.stage->member) {
    return steps_to(*site.stage);
  }
  if (site.stage != nullptr && site.level >= first_reduction_level(*site.stage)) {
    return steps_to_terms(*site.stage);
  }
  std::vector<Step> steps =
      site.stage != nullptr ? steps_into(*site.stage, site.level) : std::vector<Step>();
  const auto position =
      std::ranges::find(pipeline_.stages, &stage, [](const Stage& other) { return &other; });
  const auto turn = static_cast<int>(std::distance(pipeline_.stages.begin(), position));
  steps.push_back({runs_last(pipeline_, stage) ? rest_turn + 1 + turn : turn});
  return steps;
}

std::vector<Step> Timing::steps_into(const Stage& stage, int level) const {
  std::vector<Step> steps = steps_to(stage);
  for (int outer = 0; outer <= level; ++outer) {
    steps.push_back({rest_turn});
    steps.push_back({0, &stage, static_cast<size_t>(outer)});
  }
  return steps;
}

std::vector<Step> Timing::steps_to_terms(const Stage& member) const {
  std::vector<Step> steps = steps_into(member, first_reduction_level(member) - 1);
  steps.insert(steps.end(), {{rest_turn}, {terms_turn}});
  return steps;
}

std::vector<Step> Timing::steps_to_value(const Stage& member) const {
  std::vector<Step> steps = steps_to_terms(member);
  steps.back() = {results_turn};
  for (size_t level = first_reduction_level(member); level < member.loops.size(); ++level) {
    if (!member.loops[level].reduces) {
      steps.push_back({0, &member, level});
    }
  }
  return steps;
}

Event Timing::write(const Stage& member, Part part) const {
  return {&member, part, steps_to_value(member)};
}

Event Timing::overwrite(const Stage& member, Part part) const {
  const bool has_totals =
      std::ranges::any_of(member.loops | std::views::drop(first_reduction_level(member)),
                          [](const Loop& loop) { return !loop.reduces; });
  return {&member, part, has_totals ? steps_to_terms(member) : steps_to_value(member)};
}

Event Timing::last_read(const Dependence& dependence) const {
  const Stage& by = *dependence.by;
  if (&by != dependence.reader) {
    return {dependence.reader, Part::Reader, steps_to(by), by.compute_at->loop.location};
  }
  return {&by, Part::Reader, dependence.is_in_terms ? steps_to_terms(by) : steps_to_value(by)};
}

Event Timing::first_read(const Dependence& dependence) const {
  Event event = last_read(dependence);
  const Stage& by = *dependence.by;
  const Pack* pack = outermost_pack(by, dependence.source->tensor);
  if (&by == dependence.reader && pack != nullptr) {
    event.cause = pack->at.loop.location;
    event.steps = steps_to_terms(by);
    if (pack->at.site.level < first_reduction_level(by)) {
      event.steps = steps_into(by, pack->at.site.level);
      event.steps.push_back({packs_turn});
    }
  }
  return event;
}

bool Timing::precedes(Set pairs, const Event& first, const Event& second,
                      const std::function<bool(const Disorder&)>& is_harmless) {
  Instance& a = instance_of(*first.member, first.part);
  Instance& b = instance_of(*second.member, second.part);
  sets_.solver().start_query();
  pairs = pairs & a.around & b.around & sets_.agreement(a.scope, b.scope);
  const auto allows = [&](const Disorder& disorder) {
    const bool is_allowed = disorder.pairs.is_surely_empty() || is_harmless(disorder);
    sets_.solver().start_query();
    return is_allowed;
  };
  std::set<const Stage*> entered;
  for (size_t i = 0; i < std::min(first.steps.size(), second.steps.size()); ++i) {
    const Step& step = first.steps[i];
    if (step.owner == nullptr) {
      if (step.turn != second.steps[i].turn) {
        return step.turn < second.steps[i].turn || allows({pairs, step});
      }
      continue;
    }
    if (entered.insert(step.owner).second) {
      pairs = step.owner == first.member ? pairs & a.own : pairs;
      pairs = step.owner == second.member ? pairs & b.own : pairs;
    }
    const Level& loop = space_of(*step.owner).levels[step.level];
    const Affine& early = a.scope.indices.at(loop.index);
    const Affine& late = b.scope.indices.at(loop.index);
    const bool is_at_once = loop.kind == LoopKind::Parallel || loop.kind == LoopKind::Vectorized;
    if ((is_at_once && !allows({pairs & (early < late), step})) ||
        !allows({pairs & (late < early), step})) {
      return false;
    }
    pairs = pairs & early.equals(late);
    if (pairs.is_surely_empty()) {
      return true;
    }
  }
  return allows({pairs, {}, true});
}

}  // namespace weft::schedule
