#include "schedule/frontier.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/conversions.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int64_t max_sparsity_ratio = 1 << 20;

/// Whether some loop walks entries after the last one that moves `element`.
bool is_outside_a_walk(const Pipeline& pipeline, const Stage& stage, const Expr& element) {
  for (auto loop = stage.loops.rbegin(); loop != stage.loops.rend(); ++loop) {
    if (std::ranges::any_of(origins_of(stage, loop->variable),
                            [&](const Symbol& index) { return uses(element, index); })) {
      return false;
    }
    if (walks_entries(pipeline, stage, loop->variable)) {
      return true;
    }
  }
  return false;
}

Expr first_read_of(const Symbol& tensor, const Expr& term) {
  Expr found;
  walk(term, [&](const Expr& node) {
    found = !found && node.op() == Op::Access && node.symbol() == tensor ? node : found;
    return node.op() != Op::Reduce;
  });
  return found;
}

/// The same over indices of its own, so that it can be inlined beside the original.
Expr apart(const Expr& reduction) {
  Substitution renamed;
  for (const Binder& binder : as_reduction(reduction).binders) {
    renamed[binder.index] = var(Symbol(binder.index.name(), binder.index.type()));
  }
  return substitute(reduction, renamed);
}

/// A sum that is negative if less than one in `ratio` of the values of `element` is active.
Expr surplus_of(const Reduction& reduction, const Expr& element, int64_t ratio) {
  const auto i64 = [](int64_t value) { return constant(Scalar::I64, value); };
  const Expr active = is_active(*combining_op(reduction.reducer), element);
  Reduction count{Reducer::Sum, reduction.binders, make(Op::If, {active, i64(ratio - 1), i64(-1)})};
  while (count.binders.size() > 1 && !uses(element, count.binders.back().index)) {
    count.binders.pop_back();
  }
  return apart(reduce(count, element->location));
}

void refuse_unless_fit(const Call& call, const Expr& reduction) {
  const Stage& stage = call.stage;
  if (stage.kind != StageKind::Definition || !reduction ||
      !combining_op(as_reduction(reduction).reducer)) {
    call.refuse(fmt::format("`if_sparse` does not apply to {}", describe(stage)),
                "use it on a definition with one reduction, other than `argmax` or `argmin`, or on "
                "one of several, as in `y.reduction(0)`");
  }
  if (call.pipeline.program.tensor(stage.tensor).format) {
    call.refuse(fmt::format("`if_sparse` does not apply to {}, which is sparse", describe(stage)),
                "choose between whole schedules, as in `specialize(entries(x) < 1000)`");
  }
  if (std::any_of(reduction.args().begin(), reduction.args().end() - 1,
                  [](const Expr& bound) { return bound->reads_memory; })) {
    call.refuse(fmt::format("the range of the reduction of {} comes from data", describe(stage)),
                "leave out `if_sparse`");
  }
}

/// A stage over those indices of the call's own that `value` uses, and a read of it.
std::pair<Stage*, Expr> add_beside(const Call& call, const std::string& name, const Expr& value) {
  for (const auto& [symbol, tensor] : call.pipeline.program.tensors) {
    if (symbol.name() == name && !tensor.is_hidden) {
      call.refuse_argument(1, fmt::format("there is already a tensor named `{}`", name),
                           "give the new stage another name");
    }
  }
  std::vector<Symbol> indices;
  std::vector<Expr> subscripts;
  for (const Binder& binder : call.stage.indices) {
    if (uses(value, binder.index)) {
      indices.push_back(binder.index);
      subscripts.push_back(var(binder.index));
    }
  }
  Stage& added =
      add_function(call.pipeline, position_of(call.pipeline, call.stage), name, indices, value);
  added.name = name;
  added.location = call.location();
  added.block = call.stage.block;
  return {&added, access(added.tensor, std::move(subscripts))};
}

}  // namespace

std::vector<Expr> frontiers_in(const Program& program, Op combine, const Expr& term) {
  const bool is_tropical = (combine == Op::Min || combine == Op::Max) && term.type().is_float();
  if (combine != Op::Add && !is_tropical) {
    return {};
  }
  std::vector<Expr> found;
  walk(term, [&](const Expr& node) {
    if (node.op() == Op::Access) {
      const Tensor& tensor = program.tensor(node.symbol());
      const bool is_temporary = tensor.role == Role::Function || tensor.role == Role::Declared;
      if (!tensor.format && (is_temporary || !node.type().is_float()) &&
          !contains(node, Op::Reduce)) {
        found.push_back(node);
      }
    }
    return node.op() == (is_tropical ? Op::Add : Op::Mul);
  });
  return found;
}

Expr is_active(Op combine, const Expr& element) {
  if (element.type().is_bool()) {
    return combine == Op::BitAnd ? negation(element) : element;
  }
  const bool is_logical = combine == Op::BitOr || combine == Op::BitAnd;
  return make(Op::NotEqual, {element, identity_of(is_logical ? Op::Add : combine, element.type())});
}

Expr active_frontiers(const Pipeline& pipeline, const Stage& stage, Op combine, const Expr& term) {
  Expr all = boolean(true);
  for (const Expr& element : frontiers_in(pipeline.program, combine, term)) {
    if (is_outside_a_walk(pipeline, stage, element)) {
      all = both(all, is_active(combine, element));
    }
  }
  return all;
}

std::vector<std::pair<const Stage*, Expr>> add_sparse_case(const Call& call,
                                                           const Expr& reduction) {
  refuse_unless_fit(call, reduction);
  const Reduction parts = as_reduction(reduction);
  const Expr element = first_read_of(call.tensor(0), parts.body);
  if (!element) {
    call.refuse_argument(
        0, fmt::format("the terms of {} do not read `{}`", describe(call.stage), call.name(0).text),
        "name the operand whose elements are often zero, false or infinite");
  }
  const std::string name = call.name(1).text;
  const auto [counter, surplus] = add_beside(
      call, name + "_count", surplus_of(parts, element, call.integer(2, 1, max_sparsity_ratio)));
  const Expr is_sparse = make(Op::Less, {surplus, constant(Scalar::I64, 0)});
  const Expr nothing = identity_of(*combining_op(parts.reducer), reduction.type());
  const auto [other, result] =
      add_beside(call, name, make(Op::If, {is_sparse, apart(reduction), nothing}));
  call.stage.value = replace(call.stage.value, [&, result = result](const Expr& node) {
    return node.get() == reduction.get() ? make(Op::If, {is_sparse, result, reduction}) : Expr();
  });
  return {{counter, counter->value}, {other, other->value.arg(1)}};
}

}  // namespace weft::schedule
