#include "schedule/regions.h"

#include <optional>
#include <utility>

#include "ir/index/interval.h"
#include "ir/traverse.h"
#include "schedule/recurrence/members.h"

namespace weft::schedule {

using namespace ir;

Readers::Readers(const Pipeline& pipeline) {
  for (const Stage& stage : pipeline.stages) {
    for (Read& read : reads_of(stage)) {
      uses_[read.access.symbol()].push_back({&stage, std::move(read)});
    }
  }
}

const std::vector<Readers::Use>& Readers::of(const Symbol& tensor) const {
  static const std::vector<Use> none;
  const auto found = uses_.find(tensor);
  return found != uses_.end() ? found->second : none;
}

void Regions::enter(const Stage& host, std::vector<Binder> box) {
  hosts_[&host] = std::move(box);
}

void Regions::set(const Stage& stage, Box region) {
  regions_[&stage] = std::move(region);
}

std::vector<Binder> Regions::scope_of(const Stage& reader) const {
  std::vector<Binder> binders;
  if (reader.block != nullptr && reader.kind != StageKind::Definition) {
    binders = scope_of(*reader.block);
  }
  std::vector<Binder> own = all_indices(reader);
  if (const auto host = hosts_.find(&reader); host != hosts_.end()) {
    own = host->second;
  } else if (reader.kind == StageKind::Definition) {
    // A stage of a recurrence may come before what its `skip` reads, and have no region yet.
    const auto known = regions_.find(&reader);
    const Box& region =
        known != regions_.end() ? known->second : pipeline_->domains.at(reader.tensor);
    for (size_t d = 0; d < region.size(); ++d) {
      own[d] = {own[d].index, region[d].begin, region[d].end};
    }
  }
  binders.insert(binders.end(), own.begin(), own.end());
  return binders;
}

/// Inputs can be read at any time. Other tensors may not be computed yet, or may change.
bool Regions::is_unknown_here(const Expr& part) const {
  bool unknown = false;
  walk(part, [&](const Expr& node) {
    unknown =
        unknown || node.op() == Op::Reduce || node.op() == Op::Read ||
        (node.op() == Op::Access && (pipeline_->program.tensor(node.symbol()).role != Role::Input ||
                                     pipeline_->program.tensor(node.symbol()).format));
    return !unknown;
  });
  return unknown;
}

Box Regions::infer(const Stage& stage, Facts& facts) const {
  const auto outer = regions_.find(&stage);
  Box region = outer != regions_.end() ? outer->second : pipeline_->domains.at(stage.tensor);
  if (stage.member) {
    const Stage* leader = stage.compute_site.stage;
    region = outer != regions_.end() ? region : stage.member->span;
    return leader != nullptr ? linked_region(stage, scope_of(*leader), region, facts) : region;
  }
  if (!is_on_demand(*pipeline_, stage)) {
    return region;
  }
  std::vector<std::optional<Interval>> needed(region.size());
  for (const Readers::Use& use : readers_->of(stage.tensor)) {
    std::vector<Binder> binders = scope_of(*use.reader);
    binders.insert(binders.end(), use.read.binders.begin(), use.read.binders.end());
    for (size_t d = 0; d < region.size(); ++d) {
      const Interval range = widened(
          interval_over(use.read.access.arg(d), binders, facts, use.read.guards),
          [&](const Expr& part) { return is_unknown_here(part); }, facts);
      needed[d] = needed[d] ? simplify(hull(*needed[d], range), facts) : range;
    }
  }
  for (size_t d = 0; d < region.size(); ++d) {
    region[d] = simplify(intersection(needed[d].value_or(Interval()), region[d]), facts);
  }
  return region;
}

}  // namespace weft::schedule
