#include "autosched/nest/plan.h"

#include <algorithm>

namespace weft::autosched {

Counts extents_of(const Nest& nest) {
  Counts extents;
  for (const Axis& axis : nest.axes) {
    extents.push_back(axis.extent);
  }
  return extents;
}

std::vector<size_t> element_axes(const Nest& nest, const Plan& plan) {
  std::vector<size_t> axes;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (!nest.axes[a].is_pinned && !nest.axes[a].reduces) {
      axes.push_back(a);
    }
  }
  const auto lanes = std::ranges::find(axes, plan.vector);
  if (lanes != axes.end()) {
    std::rotate(lanes, lanes + 1, axes.end());
  }
  return axes;
}

std::vector<size_t> reduction_axes(const Nest& nest) {
  std::vector<size_t> axes;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (!nest.axes[a].is_pinned && nest.axes[a].reduces) {
      axes.push_back(a);
    }
  }
  return axes;
}

bool has_blocks(const Nest& nest, const Plan& plan, size_t axis) {
  return plan.block[axis] < nest.axes[axis].extent || nest.axes[axis].scatters;
}

bool shifts_last_vector(const Nest& nest, const Plan& plan) {
  if (!plan.vector || nest.axes[*plan.vector].reduces ||
      nest.stage->kind != schedule::StageKind::Definition || !nest.stage->relations.empty() ||
      nest.is_regrouped()) {
    return false;
  }
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (nest.axes[a].reduces && plan.tile[a] < nest.axes[a].extent) {
      return false;
    }
  }
  return !has_blocks(nest, plan, *plan.vector) &&
         nest.axes[*plan.vector].extent > plan.tile[*plan.vector];
}

}  // namespace weft::autosched
