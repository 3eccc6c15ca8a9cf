#include "autosched/nest/packing.h"

#include <algorithm>
#include <utility>

namespace weft::autosched {
namespace {

bool is_reused(const Nest& nest, const Operand& operand, const Plan& plan) {
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (!has(operand.axes, a) && nest.axes[a].extent > plan.tile[a]) {
      return true;
    }
  }
  return false;
}

bool has_lanes(const Operand& operand, const Plan& plan) {
  return plan.vector && has(operand.axes, *plan.vector);
}

/// Whether a copy would repeat what windows share, though the operand can be read where it lies.
bool has_overlaps(const Nest& nest, const Operand& operand, const Plan& plan) {
  return !operand.windows.empty() && (!has_lanes(operand, plan) || !nest.axes[*plan.vector].window);
}

/// A copy pays if it is read again, or costs nothing.
bool may_gain_from_packing(const Nest& nest, const Operand& operand, const Plan& plan) {
  const AxisSet reducing = nest.reducing_axes();
  // Lanes on the reduction are for reading the operands where they lie. Each read gets a copy of
  // its own, so those that overlap are better left too.
  if (!operand.can_pack || operand.reads > operand.copies || has_overlaps(nest, operand, plan) ||
      operand.steps.empty() || (plan.vector && has(reducing, *plan.vector))) {
    return false;
  }
  // A row that is broadcast term by term is read along memory as it is.
  const Operand::Step& nearest = operand.steps.front();
  const bool is_in_order =
      operand.is_contiguous(nearest.axis) &&
      (std::ranges::count_if(
           operand.steps,
           [&](const Operand::Step& step) { return nest.axes[step.axis].extent > 1; }) <= 1 ||
       (!has_lanes(operand, plan) && has(reducing, nearest.axis) && !operand.is_const));
  const bool is_gathered = has_lanes(operand, plan) && !operand.is_contiguous(*plan.vector);
  return !is_in_order && ((operand.axes & reducing) != 0 || is_gathered) &&
         (operand.is_const || is_reused(nest, operand, plan));
}

/// `pack` names a tensor, so all of its operands go together.
void pack_tensor(const Nest& nest, const Operand& operand, Packing packing, Plan& plan) {
  for (size_t n = 1; n < nest.operands.size(); ++n) {
    if (nest.operands[n].tensor() == operand.tensor() && !nest.operands[n].is_in_epilogue) {
      plan.packing[n] = packing;
    }
  }
}

/// Packs the operands in the lanes in one way, and those that are broadcast in another.
Plan with_packing(const Nest& nest, Plan plan, Packing in_lanes, Packing broadcast) {
  std::ranges::fill(plan.packing, Packing::None);
  for (const bool lanes : {false, true}) {
    for (const Operand& operand : nest.operands) {
      // The model sees no gain in packing a filter that stays in the cache, but there is some.
      const bool is_filter = lanes && operand.is_const && nest.is_on_pixels();
      const Packing packing = is_filter ? Packing::Whole : lanes ? in_lanes : broadcast;
      if (has_lanes(operand, plan) == lanes && packing != Packing::None &&
          may_gain_from_packing(nest, operand, plan)) {
        pack_tensor(nest, operand, operand.is_const ? Packing::Whole : packing, plan);
      }
    }
  }
  return plan;
}

}  // namespace

void pack_gathered(const Nest& nest, Plan& plan) {
  std::ranges::fill(plan.packing, Packing::None);
  for (const Operand& operand : nest.operands) {
    if (has_lanes(operand, plan) && !operand.is_contiguous(*plan.vector) &&
        may_gain_from_packing(nest, operand, plan)) {
      pack_tensor(nest, operand, Packing::Whole, plan);
    }
  }
}

std::vector<Plan> ways_to_pack(const Nest& nest, const Plan& tile) {
  std::vector<Plan> plans;
  for (const Packing in_lanes : {Packing::None, Packing::EachBlock, Packing::Whole}) {
    for (const Packing broadcast : {Packing::None, Packing::Whole}) {
      Plan plan = with_packing(nest, tile, in_lanes, broadcast);
      if (std::ranges::count(plans, plan.packing, &Plan::packing) == 0) {
        plans.push_back(std::move(plan));
      }
    }
  }
  return plans;
}

}  // namespace weft::autosched
