#include "frontend/range/needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <iterator>
#include "frontend/check/describe.h"
#include "frontend/check/effects.h"
#include "frontend/check/linear_form.h"
#include "frontend/check/order.h"

namespace weft::frontend {
namespace {

using ir::Op;
using ir::Role;

void add_updates(const ir::Statement& statement, std::vector<ir::Binder> binders,
                 std::vector<Evaluation>& evaluations) {
  if (const auto* update = std::get_if<ir::Update>(&statement.node)) {
    binders.insert(binders.end(), update->indices.begin(), update->indices.end());
    evaluations.push_back({.tensor = update->tensor,
                           .binders = std::move(binders),
                           .where = update->where,
                           .values = {target_of(*update), update->value},
                           .location = update->location});
  } else if (const auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
    binders.insert(binders.end(), block->binders.begin(), block->binders.end());
    for (const ir::Statement& inner : block->body) {
      add_updates(inner, binders, evaluations);
    }
  }
}

std::vector<Evaluation> all_evaluations(const ir::Program& program) {
  std::vector<Evaluation> evaluations;
  std::map<ir::Symbol, size_t> counts;
  for (const ir::Statement& statement : program.statements) {
    if (const auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      evaluations.push_back({.tensor = definition->tensor,
                             .binders = binders_of(*definition, program.tensor(definition->tensor)),
                             .values = {definition->value},
                             .location = definition->location});
    } else {
      add_updates(statement, {}, evaluations);
    }
  }
  for (const Evaluation& evaluation : evaluations) {
    ++counts[evaluation.tensor];
  }
  for (Evaluation& evaluation : evaluations) {
    const Role role = program.tensor(evaluation.tensor).role;
    evaluation.is_on_demand =
        role == Role::Function || (role == Role::Declared && counts[evaluation.tensor] == 1);
  }
  return evaluations;
}

/// The position in a source that is not empty which a view shows at `subscript`.
ir::Expr repeated_position(ir::PadMode mode, const ir::Expr& subscript, const ir::Expr& extent) {
  const ir::Expr last = minus(extent, integer(1));
  if (mode == ir::PadMode::Edge) {
    return ir::make(Op::Min, {ir::make(Op::Max, {subscript, integer(0)}), last});
  }
  if (mode == ir::PadMode::Wrap) {
    return ir::make(Op::Mod, {subscript, extent});
  }
  const ir::Expr period = times(integer(2), last);
  const ir::Expr phase = ir::make(Op::Mod, {subscript, period});
  return ir::make(Op::Min, {phase, minus(period, phase)});
}

}  // namespace

Needs::Needs(const ir::Program& program) : program_(program) {
  std::vector<Evaluation> all = all_evaluations(program);
  find_needed(all);
  std::ranges::copy_if(all, std::back_inserter(evaluations_),
                       [&](const Evaluation& evaluation) { return is_needed(evaluation.tensor); });
  gather_recurrences();
  for (size_t i = 0; i < evaluations_.size(); ++i) {
    if (evaluations_[i].is_on_demand) {
      on_demand_[evaluations_[i].tensor] = i;
    }
  }
  for (const Evaluation& evaluation : evaluations_) {
    std::unordered_set<const ir::ExprNode*> seen;
    std::vector<ir::Expr>& nodes = nodes_.emplace_back();
    const std::vector<ir::Expr> starts = roots(evaluation);
    std::for_each(starts.rbegin(), starts.rend(),
                  [&](const ir::Expr& root) { list_nodes(root, seen, nodes); });
    std::ranges::reverse(nodes);
  }
}

void Needs::gather_recurrences() {
  for (const std::vector<ir::Symbol>& members : find_recurrences(program_)) {
    if (!is_needed(members.front())) {
      continue;
    }
    const std::span<Evaluation> recurrence(
        std::ranges::find(evaluations_, members.front(), &Evaluation::tensor), members.size());
    std::ranges::stable_partition(recurrence, [&](const Evaluation& member) {
      return program_.tensor(member.tensor).role == Role::Function;
    });
    for (Evaluation& member : recurrence) {
      member.is_recurrent = true;
      recurrent_[member.tensor] = recurrence;
    }

    recurrences_.emplace_back(recurrence);
  }
}

void Needs::find_needed(const std::vector<Evaluation>& all) {
  std::map<ir::Symbol, std::vector<const Evaluation*>> by_tensor;
  std::vector<ir::Symbol> pending;
  for (const Evaluation& evaluation : all) {
    by_tensor[evaluation.tensor].push_back(&evaluation);
    const Role role = program_.tensor(evaluation.tensor).role;
    if (role == Role::Output || role == Role::InOut) {
      pending.push_back(evaluation.tensor);
    }
  }
  while (!pending.empty()) {
    const ir::Symbol tensor = pending.back();
    pending.pop_back();
    if (!needed_.insert(tensor).second) {
      continue;
    }
    for (const Evaluation* evaluation : by_tensor[tensor]) {
      for (const ir::Expr& root : roots(*evaluation)) {
        for (const ir::Expr& read : reads_of(program_, root)) {
          pending.push_back(read.symbol());
        }
      }
    }
  }
}

/// Lists operands right to left and before their node, which is the wanted order reversed.
void Needs::list_nodes(const ir::Expr& expr, std::unordered_set<const ir::ExprNode*>& seen,
                       std::vector<ir::Expr>& nodes) {
  if (!seen.insert(expr.get()).second) {
    return;
  }
  if (expr.op() == Op::Access) {
    unfold(expr);
    if (const ir::Expr behind = unfolded(expr)) {
      list_nodes(behind, seen, nodes);
    }
  }
  for (size_t i = expr.args().size(); i-- > 0;) {
    list_nodes(expr.arg(i), seen, nodes);
  }
  nodes.push_back(expr);
}

void Needs::unfold(const ir::Expr& access) {
  const ir::Tensor& view = program_.tensor(access.symbol());
  if (!view.padding || unfolded_.contains(access.get())) {
    return;
  }
  const auto& [source, mode, value] = *view.padding;
  if (!on_demand_.contains(source) && !recurrent_.contains(source) &&
      !(value && value->reads_memory)) {
    return;
  }
  std::vector<ir::Expr> subscripts = access.args();
  ir::Expr inside = ir::boolean(true);
  for (size_t i = 0; i < subscripts.size(); ++i) {
    if (mode == ir::PadMode::Value) {
      inside = ir::make(Op::And, {inside, ir::make(Op::InRange, {subscripts[i], view.shape[i]})});
    } else {
      subscripts[i] = repeated_position(mode, subscripts[i], view.shape[i]);
    }
  }
  const ir::Expr element =
      ir::access(source, std::move(subscripts), version(access), access->location);
  unfolded_[access.get()] = value ? ir::make(Op::If, {inside, element, value}) : element;
}

Recurrence Needs::recurrence_ending_at(const Evaluation& evaluation) const {
  const Recurrence recurrence = recurrence_of(evaluation.tensor);
  return !recurrence.empty() && &recurrence.back() == &evaluation ? recurrence : Recurrence();
}

Recurrence Needs::recurrence_of(const ir::Symbol& tensor) const {
  const auto found = recurrent_.find(tensor);
  return found != recurrent_.end() ? found->second : Recurrence();
}

const Evaluation* Needs::on_demand(const ir::Symbol& tensor) const {
  const auto found = on_demand_.find(tensor);
  return found != on_demand_.end() ? &evaluations_[found->second] : nullptr;
}

const Evaluation* Needs::function(const ir::Symbol& tensor) const {
  return program_.tensor(tensor).role == Role::Function ? on_demand(tensor) : nullptr;
}

std::vector<Site> Needs::sites(const ir::Expr& access) const {
  const ir::Tensor& tensor = program_.tensor(access.symbol());
  const bool is_view = tensor.padding.has_value();
  if (is_view && tensor.padding->mode == ir::PadMode::Value) {
    return {};
  }
  std::vector<Site> sites;
  sites.reserve(tensor.shape.size());
  for (size_t i = 0; i < tensor.shape.size(); ++i) {
    sites.push_back({access, i, is_view ? integer(0) : access.arg(i), tensor.shape[i], is_view});
  }
  return sites;
}

ir::Expr Needs::unfolded(const ir::Expr& expr) const {
  const auto found = unfolded_.find(expr.get());
  return found != unfolded_.end() ? found->second : ir::Expr();
}

const std::vector<ir::Expr>& Needs::nodes(const Evaluation& evaluation) const {
  return nodes_[&evaluation - evaluations_.data()];
}

std::vector<ir::Expr> roots(const Evaluation& evaluation) {
  std::vector<ir::Expr> roots;
  for (const ir::Binder& binder : evaluation.binders) {
    if (binder.end) {
      roots.insert(roots.end(), {binder.begin, binder.end});
    }
  }
  if (evaluation.where) {
    roots.push_back(evaluation.where);
  }
  roots.insert(roots.end(), evaluation.values.begin(), evaluation.values.end());
  return roots;
}

std::vector<ir::Binder> binders_of(const ir::Definition& definition, const ir::Tensor& tensor) {
  std::vector<ir::Binder> binders;
  binders.reserve(definition.indices.size());
  for (size_t i = 0; i < definition.indices.size(); ++i) {
    const ir::Symbol& index = definition.indices[i];
    binders.push_back(tensor.role == Role::Function
                          ? ir::Binder{index}
                          : ir::Binder{index, integer(0), tensor.shape[i]});
  }
  return binders;
}

ir::Expr target_of(const ir::Update& update) {
  return ir::access(update.tensor, update.subscripts, 0, update.location);
}

std::string describe(const Site& site) {
  if (site.is_padding) {
    return fmt::format("the element that {} repeats along dimension {}", describe(site.access),
                       site.dimension);
  }
  return fmt::format("subscript {} of {}", site.dimension, describe(site.access));
}

}  // namespace weft::frontend
