#include "autosched/poly/profile.h"

#include <algorithm>

#include <utility>
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/recurrence/plain_order.h"

namespace weft::autosched {
namespace {

using schedule::Stage;

double terms_of(const Model& model, const Stage& member) {
  const Region& region = model.estimates.region(member);
  double points = 1;
  for (const Extent& extent : model.estimates.index_extents(member, region)) {
    points *= static_cast<double>(extent.count);
  }
  double inner = 1;
  for (const schedule::Read& read : reads_of(member)) {
    for (const ir::Binder& binder : read.binders) {
      const Extent extent =
          model.estimates.extent_of(binder, model.estimates.scope_of(member, region));
      inner = std::max(inner, static_cast<double>(extent.count));
    }
  }
  return points * inner;
}

/// Whether a later stage reads a temporary at many places along the axis.
bool is_read_along(const Model& model, const schedule::Axis& axis) {
  return std::ranges::any_of(axis, [&](const auto& entry) {
    const Stage& member = *entry.first;
    return is_on_demand(model.pipeline, member) &&
           std::ranges::any_of(model.estimates.uses_of(member.tensor), [&](const auto& use) {
             const ir::Expr& step = use.read.access.arg(entry.second.dimension);
             return use.reader->recurrence != member.recurrence &&
                    std::ranges::any_of(all_indices(*use.reader), [&](const ir::Binder& binder) {
                      return uses(step, binder.index);
                    });
           });
  });
}

}  // namespace

KnotProfile profile_of(const Model& model, schedule::Knot knot, const Stage& leader,
                       schedule::IndexSets& sets) {
  KnotProfile profile{&leader, knot.members.size() > 1};
  const Region& region = model.estimates.region(leader);
  for (size_t d = 0; d < region.size(); ++d) {
    profile.dimensions.push_back({leader.indices[d].index.name(), region[d].extent()});
  }
  for (const Stage* member : knot.members) {
    profile.terms += terms_of(model, *member) / volume(region);
    profile.bytes += member->tensor.type().bytes();
    for (const ir::Symbol& tensor : tensors_read(*member)) {
      profile.reads_sparse = profile.reads_sparse || model.pipeline.program.tensor(tensor).format;
    }
  }

  // Every axis that all members can share, although the plain order may need fewer.
  schedule::Knot level = knot;
  schedule::Knot cyclic = knot;
  while (const auto loop = next_plain_loop(level, leader, sets)) {
    const size_t d = loop->axis.at(&leader).dimension;
    std::vector<schedule::Dependence> all = knot.open;
    profile.dimensions[d].is_free = !keep_level_pairs(all, loop->axis, sets);
    keep_level_pairs(level.open, loop->axis, sets);
    profile.dimensions[d].carries = keep_level_pairs(cyclic.open, loop->axis, sets);
    for (const schedule::Knot& part : untangle(std::exchange(cyclic, {knot.members}))) {
      cyclic.open.insert(cyclic.open.end(), part.open.begin(), part.open.end());
    }
    profile.dimensions[d].direction = loop->direction;
    if (profile.dimensions[d].carries &&
        std::ranges::count(profile.dimensions, true, &KnotProfile::Dimension::carries) == 1) {
      profile.is_read_at_each_step = is_read_along(model, loop->axis);
    }
    profile.order.push_back(d);
    level.axes.push_back(loop->axis);
  }
  for (size_t d = 0; d < region.size(); ++d) {
    if (std::ranges::count(profile.order, d) == 0) {
      profile.order.push_back(d);
    }
  }

  if (!profile.is_heavy() && cyclic.open.empty()) {
    knot.axes = level.axes;
    profile.band = outermost_band(knot, leader, sets);
  }
  return profile;
}

}  // namespace weft::autosched
