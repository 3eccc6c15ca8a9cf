// The plans that a tuner may take in place of the model's pick.
#include <algorithm>
#include <functional>

#include "autosched/nest/search.h"

namespace weft::autosched {
namespace {

constexpr size_t most_rivals = 16;
/// A plan that the model finds this much slower is not worth a tuner's time.
constexpr double rival_margin = 1.5;
/// Unrolling matters only to a reduction of at least so many terms.
constexpr int64_t least_terms_to_unroll = 64;

/// Adds those of `ranked` that are within the margin, and not `alike` to one of `rivals`.
void add_rivals(std::vector<Plan>& rivals, const std::vector<Plan>& ranked,
                const std::function<bool(const Plan&, const Plan&)>& alike) {
  for (const Plan& plan : ranked) {
    if (rivals.size() < most_rivals && plan.cycles <= rival_margin * ranked.front().cycles &&
        std::ranges::none_of(rivals, [&](const Plan& other) { return alike(plan, other); })) {
      rivals.push_back(plan);
    }
  }
}

bool have_same_tile(const Plan& a, const Plan& b) {
  return a.vector == b.vector && a.tile == b.tile && a.spread == b.spread;
}

bool have_same_blocks(const Nest& nest, const Plan& a, const Plan& b) {
  for (size_t axis = 0; axis < nest.axes.size(); ++axis) {
    const int64_t extent = nest.axes[axis].extent;
    if (std::min(a.block[axis], extent) != std::min(b.block[axis], extent)) {
      return false;
    }
  }
  return a.packing == b.packing;
}

/// Blocks within a factor of two of each other run much alike.
bool have_similar_blocks(const Plan& a, const Plan& b) {
  return a.packing == b.packing && std::ranges::equal(a.block, b.block, [](int64_t x, int64_t y) {
           return x < 2 * y && y < 2 * x;
         });
}

/// The tiles that the search passed over come last, and get their blocks only if they are taken.
Plan choose_tile(const Model& model, const Nest& nest) {
  const std::vector<Plan> tiles = ranked_tiles(nest, model.machine);
  const std::vector<Plan> searched = ranked_plans(nest, tiles, model.machine);
  std::vector<Plan> rivals;
  add_rivals(rivals, searched, [](const Plan& a, const Plan& b) {
    return have_same_tile(a, b) && a.block == b.block;
  });
  const size_t complete = rivals.size();
  add_rivals(rivals, tiles, have_same_tile);
  const size_t rank = model.pick_rank(*nest.stage, "register tile", rivals.size());
  return rank < complete ? rivals[rank] : complete_plan(nest, rivals[rank], model.machine);
}

Plan choose_blocks(const Model& model, const Nest& nest, const Plan& plan) {
  std::vector<Plan> tried;
  complete_plan(nest, plan, model.machine, &tried);
  std::ranges::stable_sort(tried, {}, &Plan::cycles);
  std::vector<Plan> rivals{plan};
  add_rivals(rivals, tried, have_similar_blocks);
  add_rivals(rivals, tried,
             [&](const Plan& a, const Plan& b) { return have_same_blocks(nest, a, b); });
  return model.pick(*nest.stage, "blocks", rivals);
}

/// The model sees little difference between the counts of a product's steps in one iteration.
Plan choose_unrolling(const Model& model, const Nest& nest, Plan plan) {
  if (!nest.is_contraction() || !plan.vector || plan.spread) {
    return plan;
  }
  const size_t last = reduction_axes(nest).back();
  const Axis& axis = nest.axes[last];
  if (last == plan.vector || axis.is_steered || axis.extent < least_terms_to_unroll ||
      has_blocks(nest, plan, last)) {
    return plan;
  }
  std::vector<int64_t> counts{plan.tile[last]};
  for (const int64_t count : {4, 2, 8, 1}) {
    if (count != plan.tile[last]) {
      counts.push_back(count);
    }
  }
  plan.tile[last] = model.pick(*nest.stage, "unrolled steps", counts);
  return plan;
}

}  // namespace

Plan choose_plan(const Model& model, const Nest& nest) {
  return choose_unrolling(model, nest, choose_blocks(model, nest, choose_tile(model, nest)));
}

}  // namespace weft::autosched
