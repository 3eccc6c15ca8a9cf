#include "schedule/recurrence/waits.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "ir/index/arithmetic.h"
#include "schedule/regions.h"

namespace weft::schedule {
namespace {

using namespace ir;

bool have_same_counts(const Pace& first, const Pace& second) {
  return std::ranges::equal(std::views::keys(first.counts), std::views::keys(second.counts));
}

/// What one read needs of its source, if it moves along with the reader's pace.
std::optional<Pace> pace_through(const Readers::Use& use, Pace pace) {
  const std::vector<Expr>& subscripts = use.read.access.args();
  const auto index = [&](size_t d) { return index_var(use.reader->indices[d].index); };
  const Expr step = index(pace.dimension);
  const auto moving = std::ranges::find_if(
      subscripts, [&](const Expr& subscript) { return as_integer(subscript - step).has_value(); });
  if (moving == subscripts.end()) {
    return std::nullopt;
  }
  pace.dimension = moving - subscripts.begin();
  pace.lag += *as_integer(*moving - step);
  for (auto& [count, owners] : pace.counts) {
    for (std::optional<size_t>& owner : owners) {
      const auto same = owner ? std::ranges::find(subscripts, index(*owner)) : subscripts.end();
      owner = same != subscripts.end() ? std::optional<size_t>(same - subscripts.begin())
                                       : std::nullopt;
    }
  }
  return pace;
}

/// The pace with the counts of `model`, if all reads agree on it but for its lag.
std::optional<Pace> common_pace(const Program& program, const std::vector<Readers::Use>& uses,
                                const Pace& model) {
  std::optional<Pace> common;
  for (const Readers::Use& use : uses) {
    const std::vector<Pace>& paces = program.tensor(use.reader->tensor).paces;
    const auto own =
        std::ranges::find_if(paces, [&](const Pace& one) { return have_same_counts(one, model); });
    std::optional<Pace> pace = own != paces.end() ? pace_through(use, *own) : std::nullopt;
    if (!pace ||
        (common && (common->dimension != pace->dimension || common->counts != pace->counts))) {
      return std::nullopt;
    }
    pace->lag = common ? std::max(common->lag, pace->lag) : pace->lag;
    common = std::move(pace);
  }
  return common;
}

/// The elements of a member and of one of its counts that concern each other, with the member's
/// step `distance` past that of the count.
Set pairs_of(const Pipeline& pipeline, const Stage& member, Part part, const Pace& pace,
             const Stage& count, int64_t distance, IndexSets& sets) {
  sets.solver().start_query();
  const Part other = part == Part::Reader ? Part::Source : Part::Reader;
  const size_t time = *pipeline.program.tensor(count.tensor).latched_dimension;
  Set pairs = sets.context() & sets.elements(pipeline.domains.at(member.tensor), part) &
              sets.elements(pipeline.domains.at(count.tensor), other) &
              sets.subscript(part, pace.dimension)
                  .equals(sets.subscript(other, time) + sets.constant(pace.lag + distance));
  const std::vector<std::optional<size_t>>& owners = pace.counts.at(count.tensor);
  for (size_t d = 0; d < owners.size(); ++d) {
    pairs = owners[d] ? pairs & sets.subscript(part, *owners[d]).equals(sets.subscript(other, d))
                      : pairs;
  }
  return pairs;
}

}  // namespace

void inherit_paces(Pipeline& pipeline) {
  Program& program = pipeline.program;
  if (std::ranges::all_of(program.tensors,
                          [](auto& entry) { return entry.second.paces.empty(); })) {
    return;
  }
  const Readers readers(pipeline);
  std::set<const Stage*> paced;  // With no update between them and the stage at hand.
  for (const Stage& stage : std::views::reverse(pipeline.stages)) {
    if (stage.kind == StageKind::Update || stage.kind == StageKind::Block) {
      paced.clear();
    }
    if (stage.kind != StageKind::Definition) {
      continue;
    }
    Tensor& tensor = program.tensors.at(stage.tensor);
    std::vector<Readers::Use> uses = readers.of(stage.tensor);
    std::erase_if(uses, [](const Readers::Use& use) { return use.reader->inlined.has_value(); });
    if (tensor.paces.empty() && tensor.role == Role::Function && !tensor.format &&
        !stage.prepared && !uses.empty() &&
        std::ranges::all_of(uses, [&](const auto& use) { return paced.contains(use.reader); })) {
      for (const Pace& model : program.tensor(uses.front().reader->tensor).paces) {
        if (std::optional<Pace> pace = common_pace(program, uses, model)) {
          tensor.paces.push_back(std::move(*pace));
        }
      }
    }
    if (!tensor.paces.empty()) {
      paced.insert(&stage);
    }
  }
}

void add_waits(const Pipeline& pipeline, const std::vector<Stage*>& stages, IndexSets& sets,
               std::vector<Dependence>& dependences) {
  const auto add = [&](Stage& reader, Stage& source, const Pace& pace, Set pairs) {
    if (!pairs.is_surely_empty()) {
      dependences.push_back({&reader, &source, &reader, false, std::move(pairs), &pace});
    }
  };
  for (Stage* member : stages) {
    for (const Pace& pace : pipeline.program.tensor(member->tensor).paces) {
      for (Stage* count : stages) {
        if (member->member && count != member && pace.counts.contains(count->tensor)) {
          add(*member, *count, pace,
              pairs_of(pipeline, *member, Part::Reader, pace, *count, 1, sets));
          add(*count, *member, pipeline.program.tensor(count->tensor).paces.front(),
              pairs_of(pipeline, *member, Part::Source, pace, *count, -1, sets));
        }
      }
    }
  }
}

}  // namespace weft::schedule
