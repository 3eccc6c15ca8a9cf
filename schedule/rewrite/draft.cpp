#include "schedule/rewrite/draft.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/reads.h"
#include "schedule/recurrence/cycles.h"
#include "schedule/sparsity.h"

namespace weft::schedule {
namespace {

using namespace ir;

std::set<Symbol> tensors_in(const Expr& value) {
  return tensors_read({.value = value});
}

/// A reduction that is copied binds new indices, so that copies can be nested or multiplied.
Expr with_new_binders(const Expr& expr) {
  Substitution renamed;
  for (const Expr& reduction : reductions_in(expr)) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      renamed.emplace(binder.index, var(Symbol(binder.index.name(), binder.index.type())));
    }
  }
  return substitute(expr, renamed);
}

}  // namespace

Draft::Draft(Program program, std::set<std::string> strict)
    : program_(std::move(program)), strict_(std::move(strict)) {
  Pipeline outline = build_stages(program_);
  mark_recurrences(outline);
  for (const Stage& stage : outline.stages) {
    if (stage.recurrence != 0) {
      recurrent_.insert(stage.tensor);
    }
    if (stage.kind == StageKind::Update) {
      updated_.insert(stage.tensor);
    }
    std::vector<Binder> binders = stage.indices;
    for (const Expr& reduction : reductions_of(stage)) {
      std::ranges::copy(as_reduction(reduction).binders, std::back_inserter(binders));
    }
    for (const Binder& binder : binders) {
      taken_.insert(binder.index.name());
    }
  }
  taken_.merge(names_around({}, {}));
}

std::set<std::string> Draft::names_around(const Definition& definition,
                                          const Expr& reduction) const {
  std::set<std::string> names;
  for (const auto& [symbol, tensor] : program_.tensors) {
    if (!tensor.is_hidden) {
      names.insert(symbol.name());
    }
  }
  for (const SizeBinding& binding : program_.sizes) {
    names.insert(binding.size.name());
  }
  for (const auto& indices : {definition.indices, free_indices(definition, reduction)}) {
    for (const Symbol& index : indices) {
      names.insert(index.name());
    }
  }
  return names;
}

const Definition* Draft::find(const std::string& name) const {
  for (const auto& [symbol, tensor] : program_.tensors) {
    if (!tensor.is_hidden && symbol.name() == name) {
      return find(symbol);
    }
  }
  return nullptr;
}

const Definition* Draft::find(const Symbol& tensor) const {
  for (const Statement& statement : program_.statements) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    if (definition != nullptr && definition->tensor == tensor) {
      return definition;
    }
  }
  return nullptr;
}

std::string Draft::obstacle_to_rewriting(const Definition& definition) const {
  const std::string& name = definition.tensor.name();
  if (recurrent_.contains(definition.tensor)) {
    return fmt::format("`{}` is part of a recurrence", name);
  }
  const auto is_own = [&](const std::string& stage) {
    return stage == name || stage.starts_with(name + ".reduction");
  };
  return std::ranges::any_of(strict_, is_own) ? fmt::format("`{}` is `strict`", name) : "";
}

std::string Draft::obstacle_to_rewriting(const Expr& reduction) const {
  std::string obstacle = obstacle_to_regrouping(reduction);
  if (!obstacle.empty() || contraction_of(reduction).algebra.times != Op::Add) {
    return obstacle;
  }
  const double opposite = -contraction_of(reduction).algebra.zero->real;
  walk(reduction, [&](const Expr& node) {
    for (size_t n = 0; node.op() == Op::Add && node.type().is_float() && n < 2; ++n) {
      if (const Expr absent = value_where_absent(program_, node.arg(n));
          absent && absent->real == opposite) {
        obstacle =
            fmt::format("an absent {} decides a sum, and would not once it is reduced", opposite);
      }
    }
    return true;
  });
  return obstacle;
}

std::string Draft::obstacle_to_substituting(const Definition& definition) const {
  const std::string& name = definition.tensor.name();
  if (updated_.contains(definition.tensor)) {
    return fmt::format("`{}` has updates", name);
  }
  if (partials.contains(definition.tensor)) {
    return fmt::format("that would undo the `factor` that made `{}`", name);
  }
  for (const Symbol& read : tensors_in(definition.value)) {
    const std::optional<Padding>& padding = program_.tensor(read).padding;
    if (const Symbol& source = padding ? padding->source : read; updated_.contains(source)) {
      return fmt::format("`{}` reads `{}`, which updates change", name, source.name());
    }
  }
  return obstacle_to_rewriting(definition);
}

void Draft::replace(const Symbol& tensor, const Expr& node, const Expr& replacement) {
  Expr& value = std::get<Definition>(position_of(tensor)->node).value;
  value = ir::replace(
      value, [&](const Expr& other) { return other.get() == node.get() ? replacement : Expr(); });
  for (const Expr& reduction : reductions_in(replacement)) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      taken_.insert(binder.index.name());
    }
  }
}

Expr Draft::define(const std::string& name, const std::vector<Symbol>& indices, const Expr& value,
                   const Symbol& reader) {
  const auto place = position_of(reader);
  Definition definition{
      Symbol(name, value.type()), {}, {}, std::get<Definition>(place->node).location};
  Substitution renamed;
  std::vector<Expr> subscripts;
  for (const Symbol& index : indices) {
    renamed[index] = var(definition.indices.emplace_back(index.name(), index.type()));
    subscripts.push_back(var(index));
  }
  definition.value = substitute(with_new_binders(value), renamed);
  program_.tensors[definition.tensor] = {.symbol = definition.tensor,
                                         .rank = static_cast<int>(indices.size()),
                                         .location = definition.location};
  program_.statements.insert(place, {definition});
  taken_.insert(name);
  return access(definition.tensor, std::move(subscripts), 0, definition.location);
}

bool Draft::needs(const Symbol& tensor, const Symbol& other) const {
  return tensor == other ||
         (partials.contains(tensor) &&
          std::ranges::any_of(tensors_in(find(tensor)->value),
                              [&](const Symbol& read) { return needs(read, other); }));
}

void Draft::move_before(const Symbol& tensor, const Symbol& reader) {
  if (const auto place = position_of(tensor); place > position_of(reader)) {
    std::rotate(position_of(reader), place, place + 1);
    for (const Symbol& read : tensors_in(find(tensor)->value)) {
      if (partials.contains(read)) {
        move_before(read, tensor);
      }
    }
  }
}

std::vector<Statement>::iterator Draft::position_of(const Symbol& tensor) {
  return std::ranges::find_if(program_.statements, [&](const Statement& statement) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    return definition != nullptr && definition->tensor == tensor;
  });
}

std::vector<Symbol> free_indices(const Definition& definition, const Expr& part) {
  std::vector<Symbol> visible = definition.indices;
  for (const Expr& reduction : reductions_in(definition.value)) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      visible.push_back(binder.index);
    }
  }
  std::set<Symbol> used = free_variables(part);
  std::erase_if(visible, [&](const Symbol& index) { return used.erase(index) == 0; });
  return visible;
}

Expr substituted(const Expr& value, const Definition& definition) {
  std::unordered_map<Expr, Expr, ExprHash> done;
  return rewrite(value, [&](const Expr& node) {
    if (node.op() != Op::Access || node.symbol() != definition.tensor) {
      return node;
    }
    Expr& copy = done[node];
    if (!copy) {
      Substitution subscripts;
      for (size_t d = 0; d < definition.indices.size(); ++d) {
        subscripts[definition.indices[d]] = node.arg(d);
      }
      copy = substitute(with_new_binders(definition.value), subscripts);
    }
    return copy;
  });
}

}  // namespace weft::schedule
