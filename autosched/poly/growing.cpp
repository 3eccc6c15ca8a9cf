#include "autosched/poly/growing.h"

#include <algorithm>
#include <ranges>

#include "autosched/base/chain_writer.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;
using Use = schedule::Readers::Use;

/// Whether the read is of the step that its reader is at.
bool is_in_step(const Stage& member, const Use& use) {
  const Stage& reader = *use.reader;
  if (!reader.member || reader.compute_site != member.compute_site) {
    return false;
  }
  for (size_t d = 0; d < member.indices.size(); ++d) {
    const std::optional<schedule::Link>& link = member.member->links[d];
    const auto follows = [&](size_t own) {
      const std::optional<schedule::Link>& other = reader.member->links[own];
      return other && other->dimension == link->dimension && other->offset == link->offset &&
             use.read.access.arg(d) == index_var(reader.indices[own].index);
    };
    if (link && std::ranges::none_of(std::views::iota(size_t{0}, reader.indices.size()), follows)) {
      return false;
    }
  }
  return true;
}

/// Whether a range that the read runs over moves with the reader's step.
bool has_moving_range(const Use& use) {
  const Stage& reader = *use.reader;
  std::vector<Binder> binders = use.read.binders;
  if (reader.reduction) {
    std::ranges::copy(reader.reduction->binders, std::back_inserter(binders));
  }
  return std::ranges::any_of(binders, [&](const Binder& binder) {
    const auto moves_it = [&](size_t d) {
      const Symbol& step = reader.indices[d].index;
      return reader.member->links[d] && (uses(binder.begin, step) || uses(binder.end, step));
    };
    return uses(use.read.access, binder.index) &&
           std::ranges::any_of(std::views::iota(size_t{0}, reader.indices.size()), moves_it);
  });
}

}  // namespace

schedule::Schedule trim_growing_members(const Model& model, const std::set<std::string>& named) {
  schedule::Schedule result;
  std::set<const Stage*> trimmed;
  for (const Stage& stage : std::views::reverse(model.pipeline.stages)) {
    const schedule::Site& site = stage.compute_site;
    if (!stage.member || site.stage == nullptr || stage.name.empty() || site.stage->name.empty() ||
        named.contains(stage.name) ||
        model.pipeline.program.tensor(stage.tensor).role != Role::Function) {
      continue;
    }
    const std::vector<Use>& uses = model.estimates.uses_of(stage.tensor);
    const auto grows = [&](const Use& use) {
      return is_in_step(stage, use) && (trimmed.contains(use.reader) || has_moving_range(use));
    };
    if (!uses.empty() && std::ranges::all_of(uses, grows)) {
      trimmed.insert(&stage);
      ChainWriter(stage)
          .add("compute_at", {site.stage->name, site.stage->loops[site.level].variable.name()})

          .because("each step reads only a part of it")
          .append_to(result);
    }
  }
  return result;
}

}  // namespace weft::autosched
