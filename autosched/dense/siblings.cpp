#include "autosched/dense/siblings.h"

#include <algorithm>
#include <map>

#include "autosched/nest/tile_cost.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using schedule::Stage;
using schedule::StageKind;

constexpr int most_siblings = 4;

/// The longest path to each stage. Stages of one depth are independent, and however they are
/// joined, no circle forms.
std::map<const Stage*, int> depths_of(const schedule::Pipeline& pipeline) {
  std::map<const Stage*, int> depths;
  std::map<ir::Symbol, int> of_tensors;
  int floor = 0;
  int deepest = 0;
  for (const Stage& stage : pipeline.stages) {
    int depth = floor;
    for (const ir::Symbol& tensor : tensors_read(stage)) {
      depth = std::max(depth, of_tensors[tensor]);
    }
    // Nothing moves past an update, a check or a recurrence.
    const bool is_barrier = stage.kind != StageKind::Definition || stage.recurrence != 0;
    depths[&stage] = of_tensors[stage.tensor] = (is_barrier ? deepest : depth) + 1;
    deepest = std::max(deepest, depths[&stage]);
    floor = is_barrier ? deepest : floor;
  }
  return depths;
}

bool have_same_loops(const Nest& a, const Nest& b) {
  return a.widest_bytes == b.widest_bytes && !a.is_regrouped() && !b.is_regrouped() &&
         std::ranges::equal(a.axes, b.axes, [](const Axis& x, const Axis& y) {
           return x.extent == y.extent && x.unknowns == y.unknowns && x.reduces == y.reduces &&
                  !x.is_steered && !y.is_steered;
         });
}

/// Whether both wait for the same tensor, and go through it alike.
bool have_common_input(const Nest& a, const Nest& b) {
  const auto same_step = [](const Operand::Step& x, const Operand::Step& y) {
    return x.axis == y.axis && x.stride == y.stride;
  };
  return std::any_of(a.operands.begin() + 1, a.operands.end(), [&](const Operand& x) {
    const bool is_large = x.home >= L3 && x.tensor_bytes >= a.points();
    return is_large && std::any_of(b.operands.begin() + 1, b.operands.end(), [&](const Operand& y) {
             return x.tensor() == y.tensor() && std::ranges::equal(x.steps, y.steps, same_step);
           });
  });
}

bool can_share(const Decision& decision, const Written& written, const Freedoms& freedoms) {
  const Stage& stage = decision.stage();
  const bool is_in_plain_place = decision.group == nullptr
                                     ? freedoms.at(&stage).host == nullptr
                                     : decision.is_member() && !decision.group->tiling.sliding;
  return stage.kind == StageKind::Definition && written.is_untouched(stage) && !stage.prepared &&
         stage.block == nullptr && is_in_plain_place && decision.plan.vector &&
         !decision.nest.is_contraction() &&
         std::ranges::count(decision.plan.packing, Packing::None) ==
             std::ssize(decision.plan.packing);
}

}  // namespace

void share_passes(const Model& model, const Written& written, const Freedoms& freedoms,
                  Decisions& decisions) {
  struct Leader {
    Decision* decision;
    int stages = 1;
  };
  const std::map<const Stage*, int> depths = depths_of(model.pipeline);
  std::map<int, std::vector<Leader>> by_depth;
  for (Decision& decision : decisions) {
    if (!can_share(decision, written, freedoms)) {
      continue;
    }
    std::vector<Leader>& leaders = by_depth[depths.at(&decision.stage())];
    const auto leader = std::ranges::find_if(leaders, [&](const Leader& other) {
      const Decision& first = *other.decision;
      const double registers = step_cost(first.nest, first.plan, model.machine).partial_results;
      return first.group == decision.group && other.stages < most_siblings &&
             registers * (other.stages + 1) <= model.request.target.vector_registers &&
             have_same_loops(first.nest, decision.nest) &&
             have_common_input(first.nest, decision.nest);
    });
    if (leader == leaders.end() || !model.decide(decision.stage(), "shared pass", true, true)) {
      leaders.push_back({&decision});
      continue;
    }
    ++leader->stages;
    decision.sibling = &leader->decision->stage();

    decision.plan = leader->decision->plan;
    decision.plan.packing.assign(decision.nest.operands.size(), Packing::None);
  }
}

}  // namespace weft::autosched
