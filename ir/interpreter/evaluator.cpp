#include "ir/interpreter/evaluator.h"

#include <algorithm>
#include <array>
#include <utility>

#include "ir/early_exit.h"
#include "ir/interpreter/absence.h"
#include "ir/interpreter/operations.h"
#include "ir/limits.h"

namespace weft::ir::interpreter {
namespace {

void add_free_index(Term& term, const Value* index) {
  if (std::ranges::find(term.free_indices, index) == term.free_indices.end()) {
    term.free_indices.push_back(index);
  }
}

Element read_element(Term& access) {
  std::array<int64_t, max_rank> point;
  const size_t rank = access.operands.size();
  for (size_t dimension = 0; dimension < rank; ++dimension) {
    point[dimension] = evaluate(*access.operands[dimension]);
  }
  if (*access.is_interrupted) {
    return {};
  }
  return access.source->read(Point(point.data(), rank), access.expr->location);
}

Element reduce_range(Term& reduction) {
  Term& body = *reduction.operands.back();
  Accumulator accumulator(static_cast<Reducer>(reduction.expr->integer), body.type);
  const Value& position = *reduction.loops.front().index;
  Origin origin = Origin::Dense;
  iterate(reduction.loops, [&] {
    accumulator.add(evaluate(body), position);
    origin = body.origin == Origin::Stored ? Origin::Stored : origin;
  });
  return {accumulator.result(), origin};
}

Element search(Term& until) {
  const Loop& loop = until.loops.front();
  Value position = evaluate(*loop.begin);
  const Value end = evaluate(*loop.end);
  const Value shadowed = *loop.index;
  Term& condition = *until.operands.back();
  Origin origin = Origin::Dense;
  for (; position < end && !*until.is_interrupted; ++position) {
    *loop.index = position;
    const bool holds = evaluate(condition) != 0;
    origin = condition.origin == Origin::Stored ? Origin::Stored : origin;
    if (holds) {
      break;
    }
  }
  *loop.index = shadowed;
  return {position, origin};
}

Value operate_on_dense(Term& term) {
  const auto operand = [&](size_t position) { return evaluate(*term.operands[position]); };
  switch (term.op) {
    case Op::If:
      return operand(operand(0) != 0 ? 1 : 2);
    case Op::And:
      return operand(0) != 0 ? operand(1) : 0;
    case Op::Or:
      return operand(0) != 0 ? 1 : operand(1);
    default:
      const Value first = operand(0);
      const Value second = term.operands.size() > 1 ? operand(1) : 0;
      return operate(term, first, second);
  }
}

Value compute(Term& term) {
  Element element;
  if (term.op == Op::Access) {
    element = read_element(term);
  } else if (term.op == Op::Reduce) {
    element = is_search(term.expr) ? search(term) : reduce_range(term);
  } else {
    element = term.reads_sparse ? operate_on_sparse(term) : Element{operate_on_dense(term)};
  }
  term.origin = element.origin;
  return element.value;
}

Value recall(Term& term) {
  const auto present = [](const Value* index) { return *index; };
  const bool is_known =
      term.has_result && std::ranges::equal(term.free_indices, term.result_indices, {}, present);
  if (!is_known && !*term.is_interrupted) {
    term.result = compute(term);
    term.has_result = !*term.is_interrupted;
    term.result_indices.resize(term.free_indices.size());
    std::ranges::transform(term.free_indices, term.result_indices.begin(), present);
  }
  return term.result;
}

}  // namespace

Evaluator::Evaluator(Bindings bindings, FindSource find_source)
    : bindings_(std::move(bindings)), find_source_(std::move(find_source)) {}

Term& Evaluator::resolve(const Expr& expr) {
  if (const auto found = resolved_.find(expr.get()); found != resolved_.end()) {
    return *found->second;
  }
  Term& term = terms_.emplace_back(
      Term{.op = expr.op(), .type = expr.type(), .expr = expr, .is_interrupted = &is_interrupted_});
  resolved_.emplace(expr.get(), &term);
  if (expr.op() == Op::Constant) {
    term.result = from_constant(expr);
    term.leaf = &term.result;
  } else if (expr.op() == Op::Var && bindings_.contains(expr.symbol())) {
    term.leaf = &bindings_.at(expr.symbol());
  } else if (expr.op() == Op::Var) {
    term.leaf = &index(expr.symbol());
    add_free_index(term, term.leaf);
  } else if (expr.op() == Op::Reduce) {
    resolve_reduction(term);
  } else {
    for (const Expr& arg : expr.args()) {
      term.operands.push_back(&resolve_operand(arg, term));
    }
  }
  if (expr.op() == Op::Access) {
    term.source = &find_source_(expr);
    if (version(expr) == running_version) {
      add_free_index(term, &updates_);
    }
  }
  classify(term);
  return term;
}

std::vector<Loop> Evaluator::resolve(const std::vector<Binder>& binders) {
  std::vector<Loop> loops;
  loops.reserve(binders.size());
  for (const Binder& binder : binders) {
    loops.push_back({&index(binder.index), &resolve(binder.begin), &resolve(binder.end)});
  }
  return loops;
}

Term& Evaluator::resolve_operand(const Expr& expr, Term& parent) {
  const bool is_shared = resolved_.contains(expr.get());
  Term& operand = resolve(expr);
  operand.keeps_result = operand.keeps_result || is_shared;
  for (const Value* free_index : operand.free_indices) {
    add_free_index(parent, free_index);
  }
  return operand;
}

void Evaluator::resolve_reduction(Term& term) {
  const Reduction reduction = as_reduction(term.expr);
  term.keeps_result = true;
  term.operands = {&resolve_operand(reduction.body, term)};
  term.loops.resize(reduction.binders.size());
  // From the inside out, since an index is bound in the ranges after its own.
  for (size_t position = term.loops.size(); position-- > 0;) {
    const Binder& binder = reduction.binders[position];
    std::erase(term.free_indices, &index(binder.index));
    term.loops[position] = {&index(binder.index), &resolve_operand(binder.begin, term),
                            &resolve_operand(binder.end, term)};
  }
}

Value operate(const Term& operation, Value first, Value second) {
  const Type from = operation.operands[0]->type;
  switch (operation.op) {
    case Op::Cast:
      return convert(from, operation.type, first);
    case Op::Bitcast:
      return from_bits(operation.type, first);
    default:
      return apply(operation.op, from, first, second);
  }
}

Value evaluate(Term& term) {
  if (term.leaf != nullptr) {
    return *term.leaf;
  }
  return term.keeps_result ? recall(term) : compute(term);
}

Value evaluate(const Expr& expr, const Bindings& bindings) {
  Evaluator evaluator(bindings);
  return evaluate(evaluator.resolve(expr));
}

}  // namespace weft::ir::interpreter
