#include "ir/interpreter/absence.h"

#include <algorithm>
#include <cmath>

namespace weft::ir::interpreter {
namespace {

bool allows_absence(const Term* term) {
  return term->is_constant || term->may_be_absent;
}

Element element_of(Term& term) {
  const Value value = evaluate(term);
  return {value, term.origin};
}

/// Whether `operand` is absent, and has the value that leaves the other operand no say.
bool annihilates(const Term& operation, const Element& operand) {
  if (operand.origin != Origin::Absent) {
    return false;
  }
  switch (operation.op) {
    case Op::Mul:
    case Op::And:
      return to_real(operation.type, operand.value) == 0;
    case Op::Or:
      return operand.value != 0;
    case Op::Add:
      return std::isinf(to_real(operation.type, operand.value));
    default:
      return false;
  }
}

Element choose(Term& conditional) {
  const Element condition = element_of(*conditional.operands[0]);
  Term* taken = conditional.operands[condition.value != 0 ? 1 : 2];
  const Term* other = conditional.operands[condition.value != 0 ? 2 : 1];
  Element result = element_of(*taken);
  if (taken->is_constant && other->is_constant && condition.origin == Origin::Absent) {
    result.origin = Origin::Absent;
  }
  return result;
}

Element combine(Term& operation) {
  Term& left = *operation.operands[0];
  Term& right = *operation.operands[1];
  const Element a = element_of(left);
  const bool is_logical = operation.op == Op::And || operation.op == Op::Or;
  if (is_logical && (a.value != 0) == (operation.op == Op::Or)) {
    return a;
  }
  const Element b = element_of(right);
  // If both would decide, as `inf + -inf` has it, neither does.
  if (annihilates(operation, a) != annihilates(operation, b)) {
    return annihilates(operation, a) ? a : b;
  }
  const Value value = is_logical ? b.value : operate(operation, a.value, b.value);
  if (a.origin == Origin::Stored || b.origin == Origin::Stored) {
    return {value, Origin::Stored};
  }
  const bool is_absent = (left.is_constant || a.origin == Origin::Absent) &&
                         (right.is_constant || b.origin == Origin::Absent);
  return {value, is_absent ? Origin::Absent : Origin::Dense};
}

}  // namespace

void classify(Term& term) {
  const std::vector<Term*>& operands = term.operands;
  if (term.op == Op::Access) {
    term.reads_sparse = term.may_be_absent = term.source->is_sparse_input();
    return;
  }
  term.reads_sparse = std::ranges::any_of(operands, &Term::reads_sparse);
  if (term.op == Op::Reduce || term.op == Op::Var) {
    return;
  }
  term.is_constant = std::ranges::all_of(operands, &Term::is_constant);
  const bool needs_one = term.op == Op::Mul || term.op == Op::And || term.op == Op::If;

  term.may_be_absent = std::ranges::any_of(operands, &Term::may_be_absent) &&
                       (needs_one || std::ranges::all_of(operands, allows_absence));
}

Element operate_on_sparse(Term& term) {
  if (term.op == Op::If) {
    return choose(term);
  }
  if (term.operands.size() == 2) {
    return combine(term);
  }
  const Element operand = element_of(*term.operands[0]);
  if (term.op == Op::Stored) {
    return {operand.origin == Origin::Stored ? 1 : 0, operand.origin};
  }
  return {operate(term, operand.value), operand.origin};
}

}  // namespace weft::ir::interpreter
