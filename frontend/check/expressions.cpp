#include "frontend/check/expressions.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "frontend/check/describe.h"
#include "frontend/check/linear_form.h"
#include "frontend/check/operators.h"
#include "frontend/check/suggest.h"
#include "ir/lexicon.h"
#include "ir/limits.h"

namespace weft::frontend {
namespace {

using syntax::Kind;

ir::Expr as_position(const Value& value, const char* role, const ir::Location& location) {
  if (!value.type().is_integer()) {
    throw ir::Error(location,
                    fmt::format("{} must be an integer, but {}", role, describe_type(value)),
                    value.type().is_bool() ? "cast it with `i64(...)`"
                                           : "divide with `//`, or truncate with `i64(...)`");
  }
  return value.is_weak ? adopt(value, ir::Scalar::I64, location) : value.expr;
}

void require_rank(const syntax::Name& name, int rank, size_t subscripts) {
  if (std::cmp_equal(rank, subscripts)) {
    return;
  }
  throw ir::Error(name.location,
                  fmt::format("`{}` has {}, but is given {}", name.text,
                              counted(rank, "dimension", "dimensions"),
                              counted(subscripts, "subscript", "subscripts")),
                  rank == 0 ? fmt::format("write just `{}`", name.text)
                            : "write one subscript for each dimension");
}

void require_open_rank(const syntax::Name& name, size_t open, size_t wanted,
                       const std::string& subject) {
  if (open != wanted) {
    throw ir::Error(
        name.location,
        fmt::format("{} has {}, but this leaves {} of `{}` without a subscript", subject,
                    counted(wanted, "dimension", "dimensions"), open, name.text),
        open > wanted ? "subscript the first ones, and map the call as in `y[t] = f(x[t])`"
                      : "leave out more subscripts, or pass a larger tensor");
  }
}

[[noreturn]] void refuse_call_of_tensor(const syntax::Node& node) {
  throw ir::Error(node.location, fmt::format("`{}` is a tensor, not a function", node.text),
                  fmt::format("subscript it with square brackets: `{}[...]`", node.text));
}

}  // namespace

Value ExpressionChecker::value(const syntax::Expr& expr, const ir::Location& owner) {
  free_names_.of(expr, owner);
  return check(expr, Integers::Wrap);
}

ir::Expr ExpressionChecker::position(const syntax::Expr& expr, const char* role,
                                     const ir::Location& owner) {
  free_names_.of(expr, owner);
  return as_position(check(expr, Integers::Widen), role, expr->location);
}

Value ExpressionChecker::tensor_value(const syntax::Expr& expr, std::vector<ir::Symbol> indices,
                                      std::string subject) {
  completion_ = {std::move(indices), std::move(subject)};
  Value result = value(expr, expr->location);
  completion_ = {};
  forget();
  return result;
}

std::vector<syntax::Name> ExpressionChecker::unbound_names(const syntax::Expr& expr,
                                                           const ir::Location& owner) {
  std::vector<syntax::Name> unbound;
  for (const syntax::Node* name : free_names_.of(expr, owner)) {
    if (find_index(name->text) == nullptr && names_.find(name->text) == nullptr) {
      unbound.push_back({name->text, name->location});
    }
  }
  return unbound;
}

void ExpressionChecker::require_scalars(const syntax::Expr& expr, const std::string& subject,
                                        const ir::Location& owner) {
  free_names_.of(expr, owner);
  std::vector<const syntax::Node*> pending{expr.get()};
  std::unordered_set<const syntax::Node*> seen;
  while (!pending.empty()) {
    const syntax::Node& node = *pending.back();
    pending.pop_back();
    const bool is_named = node.kind == Kind::Name || node.kind == Kind::Access;
    const Entity* entity = is_named ? names_.find(node.text) : nullptr;
    const bool is_tensor =
        entity != nullptr && !entity->is_size &&
        (!entity->symbol || program_.tensor(entity->symbol).role != ir::Role::Scalar);
    if (is_tensor || node.kind == Kind::Reduce) {
      throw ir::Error(node.location,
                      fmt::format("{} may use only sizes and scalar inputs, not {}", subject,
                                  is_tensor ? "the tensor `" + node.text + "`" : "a reduction"),
                      "pass the number as a parameter");
    }
    for (const syntax::Expr& arg : node.args) {
      if (arg && seen.insert(arg.get()).second) {
        pending.push_back(arg.get());
      }
    }
  }
}

Value ExpressionChecker::element(const syntax::Name& name,
                                 const std::vector<syntax::Expr>& subscripts) {
  return access(name, subscripts, {});
}

Value ExpressionChecker::access(const syntax::Name& name,
                                const std::vector<syntax::Expr>& subscripts,
                                const Completion& completion) {
  if (const ir::Symbol* index = find_index(name.text)) {
    require_rank(name, 0, subscripts.size());
    return {ir::var(*index), true, true};
  }
  const Entity& entity = names_.resolve(name, scope_);
  if (entity.is_size) {
    require_rank(name, 0, subscripts.size());
    return {ir::var(entity.symbol), true, true};
  }
  const ir::Tensor& tensor = program_.tensor(entity.symbol);
  const bool is_open = !completion.indices.empty() && std::cmp_less(subscripts.size(), tensor.rank);
  if (is_open) {
    require_open_rank(name, tensor.rank - subscripts.size(), completion.indices.size(),
                      completion.subject);
  } else {
    require_rank(name, tensor.rank, subscripts.size());
  }
  if (tensor.role == ir::Role::Scalar) {
    return {ir::var(entity.symbol)};
  }
  std::vector<ir::Expr> positions;
  positions.reserve(subscripts.size());
  for (const syntax::Expr& subscript : subscripts) {
    positions.push_back(position(subscript, "a subscript", name.location));
  }
  if (is_open) {
    std::ranges::transform(completion.indices, std::back_inserter(positions), ir::var);
  }
  const Entity& storage = tensor.padding ? *names_.find(tensor.padding->source.name()) : entity;
  Value result = entity.weakness;
  result.expr = ir::access(entity.symbol, std::move(positions), storage.version, name.location);
  return result;
}

std::vector<ir::Binder> ExpressionChecker::open(const std::vector<syntax::Binder>& binders) {
  std::vector<ir::Binder> opened;
  for (const syntax::Binder& written : binders) {
    const syntax::Name& name = written.index;
    if (std::ranges::any_of(opened, [&](const auto& b) { return b.index.name() == name.text; })) {
      throw ir::Error(name.location, fmt::format("the index `{}` is listed twice", name.text),
                      "give each index its own name");
    }
    if (scope_.size() >= ir::max_loops) {
      throw ir::Error(name.location,
                      fmt::format("with `{}`, more than {} indices are in use at once", name.text,
                                  ir::max_loops),
                      "move inner reductions into temporaries");
    }
    ir::Binder binder{names_.new_index(name)};
    if (written.begin || written.end) {
      binder.begin = position(written.begin, "a bound", name.location);
      binder.end = position(written.end, "a bound", name.location);
    }
    scope_.push_back(binder.index);
    opened.push_back(std::move(binder));
  }
  return opened;
}

void ExpressionChecker::infer_bounds(const std::vector<syntax::Binder>& written,
                                     std::vector<ir::Binder>& binders, std::vector<Use> uses) {
  for (const ir::Binder& binder : binders) {
    if (binder.end) {
      uses.insert(uses.end(), {{binder.begin}, {binder.end}});
    }
  }
  for (size_t i = 0; i < binders.size(); ++i) {
    if (binders[i].end) {
      continue;
    }
    const syntax::Name& name = written[i].index;
    binders[i].begin = integer(0);
    binders[i].end = extents_.of(binders[i].index, uses, name.location);
    if (!binders[i].end) {
      throw ir::Error(
          name.location,
          fmt::format("nothing gives the index `{0}` a range: outside branches that compare it, "
                      "it is not alone the subscript of a declared dimension",
                      name.text),
          suggest(name.text, names_.all(),
                  fmt::format("write its bounds, as in `sum[{0} in 0..n]` or `for {0} in 0..n`",
                              name.text)));
    }
  }
}

const Value& ExpressionChecker::check(const syntax::Expr& expr, Integers integers) {
  Key key = key_of(expr, integers);
  if (const auto found = checked_.find(key); found != checked_.end()) {
    return found->second;
  }
  Value result = check_node(*expr, integers);
  if (integers == Integers::Widen && result.type().is_integer()) {
    result.expr = ir::cast(ir::Scalar::I64, result.expr);
  }
  return checked_.emplace(std::move(key), std::move(result)).first->second;
}

ExpressionChecker::Key ExpressionChecker::key_of(const syntax::Expr& expr, Integers integers) {
  std::vector<ir::Symbol> indices;
  for (const syntax::Node* name : free_names_.of(expr, expr->location)) {
    if (const ir::Symbol* index = find_index(name->text)) {
      indices.push_back(*index);
    }
  }
  return {expr.get(), integers, std::move(indices)};
}

Value ExpressionChecker::check_node(const syntax::Node& node, Integers integers) {
  switch (node.kind) {
    case Kind::Operator:
      return check_operation(node, integers);
    case Kind::Call:
      if (node.text == "stored") {
        return check_stored(node);
      }
      return node.text == "bitcast" ? check_bitcast(node) : check_operation(node, integers);
    case Kind::Reduce:
      return check_reduction(node, integers);
    default:
      return check_leaf(node, integers);
  }
}

Value ExpressionChecker::check_leaf(const syntax::Node& node, Integers integers) {
  switch (node.kind) {
    case Kind::Integer: {
      const auto magnitude = static_cast<Number>(node.magnitude);
      return integer_literal(node.negative && node.magnitude != 0 ? -magnitude : magnitude);
    }
    case Kind::Real:
      return real_literal(node.real);
    case Kind::Boolean:
      return {ir::boolean(node.magnitude != 0)};
    case Kind::Member:
      throw ir::Error(node.location,
                      fmt::format("`.{}` names a stage, which is not a value", node.text));
    default:
      return access({node.text, node.location}, node.args,
                    integers == Integers::Wrap ? completion_ : Completion());
  }
}

Value ExpressionChecker::check_operation(const syntax::Node& node, Integers integers) {
  if (node.kind == Kind::Call && !syntax::is_function(node.text)) {
    if (names_.find(node.text) != nullptr) {
      refuse_call_of_tensor(node);
    }
    refuse_function(node.text, node.location);
  }
  std::vector<Value> operands;
  operands.reserve(node.args.size());
  for (const syntax::Expr& arg : node.args) {
    operands.push_back(check(arg, integers));
  }
  if (node.kind == Kind::Operator) {
    return apply_operator(node.op, operands, node.location);
  }
  return apply_function(node.text, operands, node.location);
}

Value ExpressionChecker::check_bitcast(const syntax::Node& node) {
  const bool well_formed =
      node.args.size() == 2 && node.args[0] && node.args[0]->kind == Kind::Name;
  const auto scalar = well_formed ? ir::scalar_named(node.args[0]->text) : std::nullopt;
  if (!scalar) {
    throw ir::Error(node.location, "`bitcast` takes a type and a value",
                    "write it as in `bitcast(f32, e)`");
  }
  // Widening would change the bits that are to be kept.
  return apply_bitcast(*scalar, check(node.args[1], Integers::Wrap), node.location);
}

Value ExpressionChecker::check_stored(const syntax::Node& node) {
  if (node.args.size() != 1 || !node.args[0] || node.args[0]->kind != Kind::Access) {
    throw ir::Error(node.location, "`stored` takes one element of a sparse input",
                    "write it as in `stored(A[i, j])`");
  }
  const ir::Expr element = check(node.args[0], Integers::Wrap).expr;
  const ir::Tensor* tensor =
      element.op() == ir::Op::Access ? &program_.tensor(element.symbol()) : nullptr;
  if (tensor == nullptr || tensor->role != ir::Role::Input || !tensor->format) {
    throw ir::Error(
        node.args[0]->location,
        fmt::format("`stored` asks about a sparse input, and `{}` is not one", node.args[0]->text),
        "compare the element with a value instead, as in `!= 0`");
  }
  return {ir::make(ir::Op::Stored, {element})};
}

Value ExpressionChecker::check_reduction(const syntax::Node& node, Integers integers) {
  const std::string_view name = spelling(node.reducer);
  if (node.binders.empty() || node.args.size() != 1) {
    throw ir::Error(node.location, fmt::format("`{}` needs an index and a body", name),
                    fmt::format("write it as in `{}[k](x[k])`", name));
  }
  if (node.reducer >= ir::Reducer::ArgMax && node.binders.size() != 1) {
    throw ir::Error(node.location,
                    fmt::format("`{}` takes one index, not {}", name, node.binders.size()),
                    "run one index over all the positions, and split it with `//` and `%`");
  }
  std::vector<ir::Binder> binders = open(node.binders);
  const Value& body = check(node.args[0], integers);
  close(binders.size());
  infer_bounds(node.binders, binders, {{body.expr}});
  return apply_reducer(node.reducer, std::move(binders), body, node.location);
}

const ir::Symbol* ExpressionChecker::find_index(const std::string& name) const {
  const auto found = std::find_if(scope_.rbegin(), scope_.rend(),
                                  [&](const ir::Symbol& index) { return index.name() == name; });
  return found != scope_.rend() ? &*found : nullptr;
}

}  // namespace weft::frontend
