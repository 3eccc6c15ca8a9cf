#include "frontend/graph/shapes.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/print.h"
#include "schedule/reads.h"

namespace weft::frontend {
namespace {

using namespace ir;

/// A larger bound is left out, so that bounds do not grow from stage to stage.
constexpr uint32_t max_bound_size = 24;

/// Of two equal sizes, the one that is bound later takes the other's name.
Substitution unify_sizes(const Program& program) {
  const auto rank_of = [&](const Expr& side, const Expr& other) -> ptrdiff_t {
    const auto binding = std::ranges::find(program.sizes, side.symbol(), &SizeBinding::size);
    const bool is_solved = binding != program.sizes.end() && !uses(other, side.symbol());
    return is_solved ? binding - program.sizes.begin() : -1;
  };
  Substitution values;
  for (const Requirement& requirement : program.requirements) {
    if (requirement.condition.op() != Op::Equal) {
      continue;
    }
    Expr size = substitute(requirement.condition.arg(0), values);
    Expr value = substitute(requirement.condition.arg(1), values);
    if (rank_of(size, value) < rank_of(value, size)) {
      std::swap(size, value);
    }
    if (rank_of(size, value) < 0) {
      continue;
    }
    for (auto& [other, earlier] : values) {
      earlier = substitute(earlier, {{size.symbol(), value}});
    }
    values[size.symbol()] = value;
  }
  return values;
}

/// The values of `index` at which `subscript` stays inside `allowed` over all of `binders`.
Interval range_within(const Interval& allowed, const Expr& subscript, const Symbol& index,
                      const std::vector<Binder>& binders) {
  const auto parts = Polynomial(subscript).linear_in(index);
  const int64_t step = parts ? parts->coefficient.as_constant().value_or(0) : 0;
  Facts nothing;
  const Interval offset =
      step > 0 ? interval_over(parts->rest.to_expr(), binders, nothing) : Interval();
  if (!offset.is_bounded()) {
    return {};
  }
  return {allowed.begin ? ceil_divide(allowed.begin - offset.begin, step) : Expr(),
          allowed.end ? floor_divide(allowed.end - offset.end, step) + 1 : Expr()};
}

std::string describe(const Interval& range) {
  const auto side = [](const Expr& bound) { return bound ? to_string(bound) : ""; };
  return as_integer(range.begin ? range.begin : index_constant(1)) == 0 && range.end
             ? side(range.end)
             : side(range.begin) + ".." + side(range.end);
}

}  // namespace

Shapes::Shapes(const Program& program)
    : program_(program), equal_sizes_(unify_sizes(program)), form_(program) {}

bool Shapes::are_equal(const Expr& a, const Expr& b) const {
  return a == b ||
         form_.index(substitute(a, equal_sizes_)) == form_.index(substitute(b, equal_sizes_));
}

const schedule::Box& Shapes::of(const Symbol& tensor) {
  const Tensor& declared = program_.tensor(tensor);
  // In order, so that a long chain does not recurse.
  while (declared.role == Role::Function && !boxes_.contains(tensor) &&
         statements_seen_ < program_.statements.size()) {
    const auto* definition = std::get_if<Definition>(&program_.statements[statements_seen_++].node);
    if (definition != nullptr && program_.tensor(definition->tensor).role == Role::Function) {
      boxes_[definition->tensor] = infer(*definition);
    }
  }
  const auto [box, is_new] = boxes_.try_emplace(tensor, declared.rank);
  for (size_t d = 0; is_new && d < declared.shape.size(); ++d) {
    const Expr extent = substitute(substitute(declared.shape[d], equal_sizes_), program_.fixed);
    box->second[d] = {index_constant(0), form_.index(extent)};
  }
  return box->second;
}

schedule::Box Shapes::infer(const Definition& definition) {
  schedule::Box box(definition.indices.size());
  const auto is_usable = [&](const Expr& bound) {
    return !bound || (!bound->reads_memory && bound->tree_size <= max_bound_size &&
                      std::ranges::none_of(definition.indices, [&](const Symbol& index) {
                        return uses(bound, index);
                      }));
  };
  const auto narrow = [&](const schedule::Read& read, size_t dimension, size_t own) {
    const Interval range =
        range_within(of(read.access.symbol())[dimension], read.access.arg(dimension),
                     definition.indices[own], read.binders);
    Facts nothing;
    const Interval both = simplify(intersection(box[own], range), nothing);
    if (is_usable(both.begin) && is_usable(both.end)) {
      box[own] = both;
    }
  };
  try {
    const Expr value = substitute(substitute(definition.value, equal_sizes_), program_.fixed);
    for (const schedule::Read& read :
         schedule::reads_of({.value = form_.value(value), .where = boolean(true)})) {
      const Symbol& source = read.access.symbol();
      const bool is_known =
          program_.tensor(source).role != Role::Function || boxes_.contains(source);
      for (size_t d = 0; is_known && read.guards.empty() && d < read.access.args().size(); ++d) {
        for (size_t own = 0; own < box.size(); ++own) {
          narrow(read, d, own);
        }
      }
    }
  } catch (const std::overflow_error&) {
    return schedule::Box(box.size());
  }
  return box;
}

std::string describe_shapes(const Program& program) {
  Shapes shapes(program);
  std::string text;
  for (const auto& [size, value] : shapes.equal_sizes()) {
    text += fmt::format("{} = {}\n", size.name(), to_string(value));
  }
  for (const Statement& statement : program.statements) {
    const auto* definition = std::get_if<Definition>(&statement.node);
    const Tensor* tensor = definition != nullptr ? &program.tensor(definition->tensor) : nullptr;
    if (tensor == nullptr || tensor->is_hidden || tensor->role == Role::Output) {
      continue;
    }
    std::string ranges;
    for (const Interval& range : shapes.of(tensor->symbol)) {
      ranges += (ranges.empty() ? "" : ", ") + describe(range);
    }
    text += fmt::format("{}: {}{}\n", tensor->symbol.name(), to_string(tensor->symbol.type()),
                        ranges.empty() ? "" : "[" + ranges + "]");
  }
  return text;
}

}  // namespace weft::frontend
