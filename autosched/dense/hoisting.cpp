#include "autosched/dense/hoisting.h"

#include <algorithm>

#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

bool has_const_extents(const Estimates& estimates, const Stage& stage) {
  const Sizes& sizes = estimates.sizes();
  const auto is_const = [&](const Range& range) { return sizes.are_const(range.unknowns); };
  bool is_known = std::ranges::all_of(estimates.region(stage), is_const);
  const std::vector<Binder> indices = all_indices(stage);
  for_each_expr(stage, [&](const Expr& expr) {
    for (const Symbol& variable : free_variables(expr)) {
      is_known &= std::ranges::count(indices, variable, &Binder::index) > 0 ||
                  is_const(sizes.range_of(var(variable)));
    }
  });
  return is_known;
}

}  // namespace

std::set<const Stage*> preparable_stages(const Estimates& estimates, const Freedoms& freedoms) {
  const Program& program = estimates.pipeline().program;
  const auto is_const = [&](const Symbol& tensor) { return program.tensor(tensor).is_const; };
  std::set<const Stage*> stages;
  if (std::ranges::none_of(program.parameters, is_const)) {
    return stages;
  }
  // A size that a `specialize` pins down is still unknown to the prepare step.
  const Sizes sizes(program, {});
  const Estimates unspecialized(estimates.pipeline(), sizes, estimates.machine());
  const auto is_known = [&](const Symbol& tensor) {
    const Stage* definition = estimates.definition(tensor);
    return !program.tensor(tensor).format && (is_const(tensor) || stages.contains(definition) ||
                                              (definition && definition->prepared));
  };
  for (const Stage& stage : estimates.pipeline().stages) {
    if (freedoms.at(&stage).may_move && std::ranges::all_of(tensors_read(stage), is_known) &&
        !contains(stage.where, Op::Stored) && has_const_extents(unspecialized, stage)) {
      stages.insert(&stage);
    }
  }
  return stages;
}

}  // namespace weft::autosched
