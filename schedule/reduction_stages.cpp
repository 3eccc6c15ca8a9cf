#include "schedule/reduction_stages.h"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <ranges>
#include <utility>

#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// Every index that a part of the stage can see, outermost first.
std::vector<Symbol> visible_indices(const Stage& stage, const std::vector<Expr>& reductions) {
  std::vector<Symbol> indices;
  for (const Stage* block = stage.block; block != nullptr; block = block->block) {
    indices.insert(indices.begin(), block->indices.front().index);
  }
  for (const Binder& binder : stage.indices) {
    indices.push_back(binder.index);
  }
  for (const Expr& reduction : reductions) {
    for (const Binder& binder : as_reduction(reduction).binders) {
      indices.push_back(binder.index);
    }
  }
  return indices;
}

/// A condition that holds wherever `expr` evaluates `part`, found while one path leads there.
Expr path_to(const Expr& part, const Expr& expr) {
  const auto holds_part = [&](const Expr& operand) {
    bool found = false;
    walk(operand, [&](const Expr& node) { return !(found |= node.get() == part.get()); });
    return found;
  };
  Expr path = boolean(true);
  for (Expr node = expr; node.get() != part.get();) {
    std::vector<size_t> holders;
    for (size_t i = 0; i < node.args().size(); ++i) {
      if (holds_part(node.arg(i))) {
        holders.push_back(i);
      }
    }
    if (holders.size() != 1) {
      break;
    }
    const Op op = node.op();
    if (holders[0] > 0 && (op == Op::If || op == Op::And || op == Op::Or)) {
      path = both(path, holders[0] == 1 && op != Op::Or ? node.arg(0) : negation(node.arg(0)));
    }
    node = Expr(node.arg(holders[0]));
  }
  return path;
}

}  // namespace

void detach_reductions(Pipeline& pipeline, Stage& stage, const std::set<size_t>& numbers) {
  const std::vector<Expr> reductions = reductions_of(stage);
  const std::vector<Symbol> visible = visible_indices(stage, reductions);
  std::map<const ExprNode*, Expr> reads;
  const auto detached = [&](const Expr& expr) {
    return replace(expr, [&](const Expr& node) {
      const auto found = reads.find(node.get());
      return found != reads.end() ? found->second : Expr();
    });
  };
  // Inner reductions come later in reading order, and must be computed first.
  for (const size_t number : std::views::reverse(numbers)) {
    const Expr& reduction = reductions[number];
    const std::set<Symbol> used = free_variables(reduction);
    std::vector<Symbol> indices = visible;
    std::erase_if(indices, [&](const Symbol& index) { return !used.contains(index); });

    const std::string name = fmt::format("{}.reduction({})", stage.name, number);
    Stage& function =
        add_function(pipeline, position_of(pipeline, stage), name, indices, detached(reduction));
    function.name = name;
    function.location = reduction->location;
    function.block = reads_running_version(reduction) ? stage.block : nullptr;
    std::vector<Expr> subscripts;
    subscripts.reserve(indices.size());
    for (const Symbol& index : indices) {
      subscripts.push_back(var(index));
    }
    reads[reduction.get()] = access(function.tensor, std::move(subscripts));
  }
  for_each_expr(stage, [&](Expr& expr) { expr = detached(expr); });
}

void adopt_reduction(Stage& stage, const Expr& reduction) {
  if (is_search(reduction)) {
    return;  // Its steps have one order, and their number is not known.
  }
  const Reduction parts = as_reduction(reduction);
  if (stage.kind == StageKind::Update) {
    const auto holds_it_too = [&](const Expr& other) { return contains(other, Op::Reduce); };
    const bool is_shared =
        holds_it_too(stage.where) || std::ranges::any_of(stage.subscripts, holds_it_too);
    if (stage.value.get() == reduction.get() && !is_shared && stage.combine &&
        stage.combine == combining_op(parts.reducer) && !reads_running_version(reduction)) {
      stage.indices.insert(stage.indices.end(), parts.binders.begin(), parts.binders.end());
      stage.value = parts.body;
    }
    return;
  }
  const Symbol result(std::string(spelling(parts.reducer)), reduction.type());
  stage.reduction = {parts.reducer, parts.binders, parts.body, path_to(reduction, stage.value),
                     result};
  stage.value = replace(stage.value, [&](const Expr& node) {
    return node.get() == reduction.get() ? read(result) : Expr();
  });
}

void release_reduction(Stage& stage) {
  if (!stage.reduction) {
    return;
  }
  const OwnReduction own = *std::exchange(stage.reduction, std::nullopt);
  // Only `rfactor` puts more in `where` than the conditions that the value still has.
  const std::optional<Op> combine = combining_op(own.reducer);
  const Expr body =
      combine && as_integer(own.where) != 1
          ? make(Op::If, {own.where, own.body, exact_identity_of(*combine, own.body.type())})
          : own.body;
  const Expr whole = reduce({own.reducer, own.binders, body}, stage.location);
  stage.value = replace(
      stage.value, [&](const Expr& node) { return node.symbol() == own.result ? whole : Expr(); });
  reset_loops(stage);
}

bool is_short(const Reduction& reduction) {
  constexpr double most_terms = 27;
  constexpr double most_nodes = 3000;
  double terms = 1;
  for (const Binder& binder : reduction.binders) {
    const std::optional<int64_t> begin = as_integer(binder.begin);
    const std::optional<int64_t> end = as_integer(binder.end);
    if (!begin || !end) {
      return false;
    }
    terms *= std::max(static_cast<double>(*end) - static_cast<double>(*begin), 1.0);
  }
  const Expr& body = reduction.body;
  return terms <= most_terms && terms * body->tree_size <= most_nodes && !body.type().is_bool() &&
         !contains(body, Op::Reduce) && !contains(body, Op::Position);
}

std::optional<Op> combining_op(Reducer reducer) {
  switch (reducer) {
    case Reducer::Sum:
      return Op::Add;
    case Reducer::Prod:
      return Op::Mul;
    case Reducer::Max:
      return Op::Max;
    case Reducer::Min:
      return Op::Min;
    case Reducer::Any:
      return Op::BitOr;
    case Reducer::All:
      return Op::BitAnd;
    default:
      return std::nullopt;
  }
}

std::optional<Op> combining_op(const Stage& stage) {
  if (is_online_softmax(stage)) {
    return std::nullopt;
  }
  return stage.reduction ? combining_op(stage.reduction->reducer) : stage.combine;
}

bool is_online_softmax(const Stage& stage) {
  return stage.reduction && !stage.reduction->rescaled.empty();
}

Expr identity_of(Op combine, Type type) {
  if (combine != Op::Min && combine != Op::Max) {
    return constant(type, combine == Op::Mul || combine == Op::BitAnd ? 1 : 0);
  }
  if (type.is_float()) {
    const double infinity = std::numeric_limits<double>::infinity();
    return real_constant(type, combine == Op::Min ? infinity : -infinity);
  }
  // Constants wrap to their type, so the complement of the least value is the greatest.
  const int64_t least = type.is_signed() ? int64_t{-1} << (type.bits() - 1) : 0;
  return constant(type, combine == Op::Max ? least : ~least);
}

Expr exact_identity_of(Op combine, Type type) {
  return combine == Op::Add && type.is_float() ? real_constant(type, -0.0)
                                               : identity_of(combine, type);
}

}  // namespace weft::schedule
