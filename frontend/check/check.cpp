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

namespace weft::frontend {
namespace {

void require_definitions(const ir::Program& program, Names& names) {
  for (const auto& [symbol, tensor] : program.tensors) {
    if (tensor.is_hidden || names.find(symbol.name())->is_defined) {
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

}  // namespace

ir::Program check(const syntax::Kernel& kernel) {
  ir::Program program{.name = kernel.name.text, .location = kernel.name.location};
  Names names;
  Extents extents(program);
  ExpressionChecker expressions(program, names, extents);
  declare_all(kernel, program, names, expressions);
  refuse_undeclared_cycles(kernel);
  check_statements(kernel.body, program, names, extents, expressions);
  require_definitions(program, names);
  program = separate_sparse_updates(std::move(program));
  program.statements = order_statements(program, program.statements);
  return program;
}

ir::Expr check_condition(const ir::Program& program, const syntax::Expr& condition) {
  Afterwards checker(program);
  checker.expressions.require_scalars(condition, "this condition", program.location);
  return require_bool(checker.expressions.value(condition, program.location), "this condition",
                      condition->location);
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
