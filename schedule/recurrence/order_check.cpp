#include "schedule/recurrence/order_check.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/index/arithmetic.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// The directive that most likely put a loop where it is.
Location cause_of(const Stage& stage, size_t level) {
  const auto is_written = [&](const Loop& loop) {
    return to_string(loop.location) != to_string(stage.location);
  };
  const auto other = std::ranges::find_if(stage.loops, is_written);
  return is_written(stage.loops[level]) || other == stage.loops.end() ? stage.loops[level].location
                                                                      : other->location;
}

/// Where an element of `member` stands along an index of `owner`, a stage around it.
std::optional<int64_t> place_along(const Stage& owner, size_t dimension, const Stage& member,
                                   const Witness& witness, Part part) {
  for (size_t d = 0; d < member.indices.size(); ++d) {
    const Stage* stage = &member;
    size_t along = d;
    int64_t place = witness.subscript(part, d);
    for (; stage != &owner && stage->member->links[along]; stage = stage->compute_site.stage) {
      const Link& link = *stage->member->links[along];
      if (!as_integer(link.offset)) {
        return std::nullopt;
      }
      place = (place - link.offset->integer) * link.sign;
      along = link.dimension;
    }
    if (stage == &owner && along == dimension) {
      return place;
    }
  }
  return std::nullopt;
}

void describe_loops(const Dependence& dependence, const Step& step, const Witness& witness,
                    Violation& violation) {
  const Stage& owner = *step.owner;
  violation.stage = owner.name;
  violation.loop = owner.loops[step.level].variable.name();
  violation.kind = owner.loops[step.level].kind;
  violation.location = cause_of(owner, step.level);
  for (const Loop& loop : owner.loops) {
    if (!loop.reduces) {
      violation.loops.push_back(loop.variable.name());
    }
  }
  for (size_t d = 0; d < owner.indices.size(); ++d) {
    const auto reader = place_along(owner, d, *dependence.reader, witness, Part::Reader);
    const auto source = place_along(owner, d, *dependence.source, witness, Part::Source);
    violation.distances.emplace_back(owner.indices[d].index.name(),
                                     reader && source ? *reader - *source : 0);
  }
}

Location placement_of(const Dependence& dependence, const Event& read) {
  for (const Stage* stage : {dependence.reader, dependence.source}) {
    if (!read.cause.file && stage->compute_at) {
      return stage->compute_at->loop.location;
    }
  }
  const Stage& reader = *dependence.reader;
  const auto level = std::ranges::find_if(reader.loops, &Loop::reduces) - reader.loops.begin();
  if (read.cause.file || reader.loops.empty()) {
    return read.cause.file ? read.cause : reader.location;
  }
  const bool has_lanes = reader.loops.back().kind == LoopKind::Vectorized;
  return cause_of(reader, has_lanes ? reader.loops.size() - 1
                                    : std::min<size_t>(level, reader.loops.size() - 1));
}

bool depends_on_data(const Dependence& dependence) {
  return std::ranges::any_of(reads_of(*dependence.by), [&](const Read& read) {
    return read.access.symbol() == dependence.source->tensor &&
           std::ranges::any_of(read.access.args(), [](auto& arg) { return arg->reads_memory; });
  });
}

Violation describe(const Dependence& dependence, const Event& read, const Disorder& disorder,
                   IndexSets& sets) {
  const Witness witness(disorder.pairs, sets);
  Violation violation{placement_of(dependence, read)};
  if (disorder.step.owner != nullptr) {
    describe_loops(dependence, disorder.step, witness, violation);
  }
  const Stage& stage = disorder.step.owner != nullptr ? *disorder.step.owner : *dependence.reader;
  if (!witness) {
    violation.message =
        fmt::format("cannot prove that this order of {} is valid: its loops are too intricate",
                    describe(stage));
    return violation;
  }
  std::string action = fmt::format("run {} in this order", describe(stage));
  std::string when = disorder.is_tie ? "is that very element" : "this order computes later";
  if (violation.kind == LoopKind::Parallel) {
    action = fmt::format("run `{}` of {} in parallel", violation.loop, describe(stage));
    when = "another thread may compute later";
  } else if (violation.kind == LoopKind::Vectorized) {
    action = fmt::format("vectorize `{}` of {}", violation.loop, describe(stage));
    when = "the same vector computes";
  }
  violation.message = fmt::format(
      "cannot {}: {} {} {}, which {}{}", action, witness.element(*dependence.reader, Part::Reader),
      dependence.wait != nullptr    ? "has to wait for"
      : depends_on_data(dependence) ? "may need"
                                    : "needs",
      witness.element(*dependence.source, Part::Source), when, witness.sizes());
  return violation;
}

}  // namespace

std::optional<Violation> find_violation(const Dependences& dependences, Timing& timing,
                                        IndexSets& sets) {
  std::optional<Violation> violation;
  for (auto one = dependences.inside.begin(); !violation && one != dependences.inside.end();
       ++one) {
    const Event read = timing.first_read(*one);
    const Event write = timing.write(*one->source, Part::Source);
    if (timing.precedes(one->rough_pairs(), write, read, [](const Disorder&) { return false; })) {
      continue;
    }
    timing.precedes(one->pairs, write, read, [&](const Disorder& disorder) {
      violation = describe(*one, read, disorder, sets);
      return false;
    });
  }
  return violation;
}

Witness::Witness(Set set, IndexSets& sets) {
  sets.solver().start_query();
  const std::map<Variable, Symbol> parameters = sets.named_parameters();
  std::vector<std::string> sizes;
  // Variables come in ascending order, so subscripts are settled before sizes.
  for (const Variable variable : set.is_known() ? set.variables() : std::vector<Variable>()) {
    if (variable >= subscript_of(Part::Overwriter, max_rank) && !parameters.contains(variable)) {
      continue;
    }
    sets.solver().start_query();
    const Affine value = sets.solver().variable(variable);
    const auto lowest = (-value).where(set & (sets.constant(0) <= value)).greatest();
    const auto chosen = lowest ? std::optional(-*lowest) : value.where(set).greatest();
    if (!chosen) {
      values_.clear();
      return;
    }
    set = set & value.equals(sets.constant(*chosen));
    values_[variable] = *chosen;
    if (parameters.contains(variable)) {
      sizes.push_back(fmt::format("{} = {}", parameters.at(variable).name(), *chosen));
    }
  }
  std::ranges::sort(sizes);
  sizes_ = sizes.empty() ? "" : fmt::format(" (with {})", fmt::join(sizes, ", "));
}

int64_t Witness::subscript(Part part, size_t dimension) const {
  const auto found = values_.find(subscript_of(part, dimension));
  return found != values_.end() ? found->second : 0;
}

std::string Witness::element(const Stage& stage, Part part) const {
  std::vector<int64_t> subscripts;
  for (size_t d = 0; d < stage.indices.size(); ++d) {
    subscripts.push_back(subscript(part, d));
  }
  return subscripts.empty()
             ? fmt::format("`{}`", stage.tensor.name())
             : fmt::format("`{}[{}]`", stage.tensor.name(), fmt::join(subscripts, ", "));
}

}  // namespace weft::schedule
