#include "frontend/range/verdicts.h"

#include <fmt/core.h>

#include <algorithm>

#include "frontend/check/describe.h"
#include "frontend/range/set_expressions.h"

namespace weft::frontend {
namespace {

constexpr int64_t usual_size = int64_t{1} << 24;
constexpr std::ptrdiff_t most_refusals_compared = 16;

std::string dimension_of(const Site& site) {
  return fmt::format("dimension {} of `{}`", site.dimension, site.access.symbol().name());
}

std::string nothing_to_repeat(const Site& site) {
  return fmt::format("{} has no element to repeat, because {} is empty", describe(site.access),
                     dimension_of(site));
}

}  // namespace

Set within(const Solver& solver, const std::vector<Variable>& variables, int64_t least,
           int64_t greatest) {
  Set box = solver.everything();
  for (const Variable variable : variables) {
    box = box & (solver.constant(least) <= solver.variable(variable)) &
          (solver.variable(variable) <= solver.constant(greatest));
  }
  return box;
}

std::string describe_variable(Variable variable, const AffineModel& model) {
  std::string name = describe(model.expr_of(variable));
  std::erase(name, '`');
  return name;
}

std::string describe_values(const std::vector<Variable>& variables,
                            std::map<Variable, int64_t> values, const AffineModel& model) {
  std::string text;
  for (const Variable variable : variables) {
    text += fmt::format("{}{} = {}", text.empty() ? "" : ", ", describe_variable(variable, model),
                        values[variable]);
  }
  return text;
}

Set assumptions_of(const ir::Program& program, AffineModel& model) {
  Set assumptions = model.solver().everything();
  const auto assume = [&](const Set& fact) {
    if (fact.pieces() == 1 && !model.has(fact, Meaning::Atom)) {
      assumptions = assumptions & fact;
    }
  };
  ExprSet extents;
  for (const auto& [symbol, tensor] : program.tensors) {
    for (const ir::Expr& extent : tensor.shape) {
      if (model.ranges().of(extent).least < 0 && extents.insert(extent).second) {
        assume(model.solver().constant(0) <= model.value(extent));
      }
    }
  }
  for (const ir::Requirement& requirement : program.requirements) {
    assume(model.condition(requirement.condition).yes);
  }
  return assumptions;
}

const Set& Judge::assumptions() {
  if (!assumptions_.is_known()) {
    assumptions_ = assumptions_of(program_, model_);
  }
  return assumptions_;
}

Set Judge::on_entry(const Set& set) const {
  return set.projected([&](Variable variable) { return model_.is_uniform(variable); });
}

bool Judge::judge(const Site& site, const Domain& domain) {
  const Affine zero = model_.solver().constant(0);
  const Affine subscript = model_.value(site.subscript);
  const Affine extent = model_.value(site.extent);
  Set points = domain.points & subscript.domain() & (zero <= extent) & assumptions();
  const Set context = assumptions() & model_.limits(on_entry(points).variables());
  points = model_.bound_nonaffine_terms(points & context, site.subscript);

  const Set too_low = points & (subscript < zero);
  const Set too_high = points & (extent <= subscript);
  const Set failing = too_low | too_high;
  if (failing.is_surely_empty()) {
    return true;
  }
  const Set runs = on_entry(points);
  const Set fails = on_entry(failing);
  if (!domain.is_exact || model_.has(points, Meaning::Opaque) ||
      model_.has(failing, Meaning::Opaque)) {
    leave_to_run_time(site, sufficient_condition(runs, fails, context));
    return false;
  }
  if (!model_.has(failing, Meaning::Atom) && failing.is_surely_inhabited() &&
      (runs - fails).is_surely_empty()) {
    refuse(site, failing);
  }
  if (!require(site, too_low, context, false) || !require(site, too_high, context, true)) {
    leave_to_run_time(site, {});
  }
  return false;
}

/// Refuses on entry the sizes at which `failing` has a point. False if that took too much work.
bool Judge::require(const Site& site, const Set& failing, const Set& context, bool is_too_high) {
  const Set fails = on_entry(failing);
  const auto recent = [&] {
    return refusals_.end() - std::min(std::ssize(refusals_), most_refusals_compared);
  };
  const auto covers = [&](const Refusal& old) { return (fails - old.sizes).is_surely_empty(); };
  if (fails.is_surely_empty() || std::any_of(recent(), refusals_.end(), covers)) {
    return true;
  }
  const ir::Expr condition = to_expr(fails, context, model_);
  if (!condition) {
    return false;
  }
  ir::Message message = explain(site, failing, is_too_high);
  const auto is_covered = [&](const Refusal& old) { return (old.sizes - fails).is_surely_empty(); };
  refusals_.erase(std::remove_if(recent(), refusals_.end(), is_covered), refusals_.end());
  refusals_.push_back(
      {fails, {ir::make(ir::Op::Not, {condition}), std::move(message), site.access->location}});
  return true;
}

ir::Message Judge::explain(const Site& site, const Set& failing, bool is_too_high) {
  if (site.is_padding) {
    return {nothing_to_repeat(site)};
  }
  const std::string extent = dimension_of(site) + " has the extent ";
  const ir::Expr worst = model_.extreme(failing, model_.value(site.subscript), is_too_high);
  if (!worst) {
    return {describe(site) + " is out of range: " + extent, site.extent};
  }
  return {describe(site) + " is out of range: it reaches ", worst, ", and " + extent, site.extent};
}

Verdicts Judge::finish() {
  Verdicts verdicts{.unproven = std::move(unproven_)};
  for (Refusal& refusal : refusals_) {
    verdicts.requirements.push_back(std::move(refusal.requirement));
  }
  return verdicts;
}

void Judge::leave_to_run_time(const Site& site, const ir::Expr& surely_in_range) {
  const auto [place, is_new] = unproven_.emplace(site.condition(), surely_in_range);
  ir::Expr& known = place->second;
  if (!is_new && known && known != surely_in_range) {
    known = surely_in_range ? ir::make(ir::Op::And, {known, surely_in_range}) : ir::Expr();
  }
}

/// Rules out every failure from sizes and scalars alone. Empty unless it can hold at usual sizes.
ir::Expr Judge::sufficient_condition(const Set& runs, const Set& fails, const Set& context) {
  const Set safe = runs - fails;
  if (!(safe & within(model_.solver(), safe.variables(), -usual_size, usual_size))
           .is_surely_inhabited()) {
    return {};
  }
  const ir::Expr may_fail = to_expr(fails, context, model_);
  return may_fail ? ir::make(ir::Op::Not, {may_fail}) : ir::Expr();
}

void Judge::refuse(const Site& site, const Set& failing) {
  const Solver& solver = model_.solver();
  const std::vector<Variable> shown = failing.variables();
  const Variable subscript = model_.new_variable();
  const Variable extent = model_.new_variable();
  const Set examples = failing & solver.variable(subscript).equals(model_.value(site.subscript)) &
                       solver.variable(extent).equals(model_.value(site.extent));
  auto example = (examples & within(solver, shown, 0, usual_size)).sample();
  if (!example) {
    example = examples.sample();
  }
  std::string message =
      site.is_padding ? nothing_to_repeat(site) : describe(site) + " is out of range at every size";
  if (example && !site.is_padding) {
    const std::string values = describe_values(shown, *example, model_);
    message += fmt::format(": {}it is {}, and {} has the extent {}",
                           values.empty() ? "" : "with " + values + " ", (*example)[subscript],
                           dimension_of(site), (*example)[extent]);
  }
  throw ir::Error(site.access->location, message,
                  "guard the access with `if`, narrow the range, or read through "
                  "`let p = pad(..., 0)`");
}

}  // namespace weft::frontend
