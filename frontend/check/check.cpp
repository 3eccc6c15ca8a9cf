#include "frontend/check/check.h"

#include <fmt/core.h>

#include <utility>

#include "frontend/check/cycles.h"
#include "frontend/check/declarations.h"
#include "frontend/check/expressions.h"
#include "frontend/check/operators.h"
#include "frontend/check/order.h"
#include "frontend/check/sparse_updates.h"
#include "frontend/check/statements.h"
#include "ir/called_kernels.h"
#include "ir/entry_count.h"

namespace weft::frontend {
namespace {

void require_definitions(const ir::Program& program, Names& names) {
  for (const auto& [symbol, tensor] : program.tensors) {
    const Entity* entity = names.find(symbol.name());  // Those of a callee have none.
    if (tensor.is_hidden || entity == nullptr || entity->is_defined) {
      continue;
    }
    throw ir::Error(
        tensor.location,
        fmt::format("the {} `{}` is never defined",
                    tensor.role == ir::Role::Output ? "output" : "tensor", symbol.name()),
        fmt::format("define it, as in `{}{} = ...`", symbol.name(),
                    tensor.rank == 0 ? "" : "[...]"));
  }
}

/// Checks an expression that a schedule brings to a finished program.
struct Afterwards {
  explicit Afterwards(const ir::Program& finished)
      : program{.tensors = finished.tensors}, names(finished) {}

  ir::Program program;  // Takes the requirements that a reduction may bring.
  Names names;
  Extents extents{program};
  ExpressionChecker expressions{program, names, extents};
};

/// Puts a size of its own in the place of each `entries(A)`, and notes what that stands for.
syntax::Expr name_entry_counts(const syntax::Expr& expr, const ir::Program& program, Names& names,
                               ir::Substitution& counts) {
  if (!expr || expr->args.empty()) {
    return expr;
  }
  syntax::Node node = *expr;
  if (node.kind != syntax::Kind::Call || node.text != "entries") {
    for (syntax::Expr& arg : node.args) {
      arg = name_entry_counts(arg, program, names, counts);
    }
    return syntax::make(std::move(node));
  }
  const bool has_name = node.args.size() == 1 && node.args[0]->kind == syntax::Kind::Name;
  const Entity* entity = has_name ? names.find(node.args[0]->text) : nullptr;
  const ir::Tensor* input = entity && !entity->is_size ? &program.tensor(entity->symbol) : nullptr;
  if (input == nullptr || input->role != ir::Role::Input || !input->format) {
    throw ir::Error(node.location, "`entries` takes the name of a sparse input",
                    "for a dense operand, choose in the stage that reads it, with `if_sparse`");
  }
  const syntax::Name name{fmt::format("entries({})", input->symbol.name()), node.location};
  if (names.find(name.text) == nullptr) {
    const ir::Symbol count(name.text, ir::Scalar::I64);
    names.declare(name) = {.symbol = count, .is_size = true};
    counts[count] = ir::entry_count(input->symbol);
  }
  return syntax::make({.kind = syntax::Kind::Name, .location = node.location, .text = name.text});
}

/// Leaves the statements in their written order.
ir::Program check_as_written(const syntax::Kernel& kernel, const Callees& callees) {
  ir::Program program{.name = kernel.name.text, .location = kernel.name.location};
  Names names;
  Extents extents(program);
  ExpressionChecker expressions(program, names, extents);
  declare_all(kernel, program, names, expressions);
  refuse_undeclared_cycles(kernel);
  check_statements(kernel.body, {program, names, extents, expressions}, callees);
  require_definitions(program, names);
  return program;
}

Callees check_callees(const syntax::Kernel& kernel) {
  Callees callees;
  for (const auto& [callee, call] : syntax::called_kernels(kernel)) {
    try {
      ir::Program program = check_as_written(*callee, callees);
      program.statements = order_statements(program, program.statements);
      callees.emplace(callee->name.text, std::move(program));
    } catch (const ir::Error& error) {
      throw ir::Error(error, call);
    }
  }
  return callees;
}

}  // namespace

ir::Program check(const syntax::Kernel& kernel) {
  ir::Program program = separate_sparse_updates(check_as_written(kernel, check_callees(kernel)));
  program.statements = order_statements(program, program.statements);
  return program;
}

ir::Expr check_condition(const ir::Program& program, const syntax::Expr& condition) {
  Afterwards checker(program);
  ir::Substitution counts;
  const syntax::Expr plain = name_entry_counts(condition, program, checker.names, counts);
  checker.expressions.require_scalars(plain, "this condition", program.location);
  const Value value = checker.expressions.value(plain, program.location);
  return substitute(require_bool(value, "this condition", condition->location), counts);
}

ir::Expr check_element(const ir::Program& program, const std::vector<ir::Symbol>& indices,
                       const syntax::Expr& element) {
  Afterwards checker(program);
  for (const ir::Symbol& index : indices) {
    checker.expressions.open(index);
  }
  ir::Expr access = checker.expressions.value(element, program.location).expr;
  if (access.op() != ir::Op::Access) {
    throw ir::Error(element->location, "this is not an element of a tensor",
                    "write a tensor and its subscripts, as in `x[i + 1, j]`");
  }
  return access;
}

}  // namespace weft::frontend
