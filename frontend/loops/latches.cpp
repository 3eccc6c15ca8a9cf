#include "frontend/loops/latches.h"

#include <algorithm>
#include <utility>

#include "frontend/check/effects.h"
#include "frontend/check/linear_form.h"
#include "ir/traverse.h"

namespace weft::frontend {

using namespace ir;

Tensor& add_temporary(Program& program, std::string name, Type type, size_t rank, bool is_hidden,
                      const Location& location) {
  const auto has_name = [&](const auto& entry) { return entry.first.name() == name; };
  const auto is_size = [&](const SizeBinding& binding) { return binding.size.name() == name; };
  const std::string wanted = name;
  for (int number = 2; std::ranges::any_of(program.tensors, has_name) ||
                       std::ranges::any_of(program.sizes, is_size);
       ++number) {
    name = wanted + "_" + std::to_string(number);
  }
  const Symbol symbol(name, type);
  return program.tensors[symbol] = {.symbol = symbol,
                                    .rank = static_cast<int>(rank),
                                    .is_hidden = is_hidden,
                                    .location = location};
}

void latch(Tensor& tensor, std::vector<Expr> shape, size_t dimension, const Symbol& count,
           std::vector<std::optional<size_t>> owners) {
  tensor.role = Role::Declared;
  tensor.shape = std::move(shape);
  tensor.latched_dimension = dimension;
  tensor.paces = {{dimension, 0, {{count, std::move(owners)}}}};
}

bool is_latched_for(const Tensor& tensor, const Symbol& count) {
  return std::ranges::any_of(tensor.paces, [&](const Pace& pace) {
    return pace.dimension == tensor.latched_dimension && pace.counts.contains(count);
  });
}

Expr last_step(const Tensor& latched) {
  return minus(latched.shape[*latched.latched_dimension], integer(1));
}

bool is_final_read(const Program& program, const Expr& expr) {
  const Tensor* tensor = expr.op() == Op::Access ? &program.tensor(expr.symbol()) : nullptr;
  return tensor != nullptr && tensor->latched_dimension &&
         expr.arg(*tensor->latched_dimension) == last_step(*tensor);
}

Expr count_read(const Tensor& count, std::vector<Expr> subscripts) {
  subscripts[*count.latched_dimension] = last_step(count);
  const Expr value = access(count.symbol, std::move(subscripts), 0, count.location);
  return make(Op::Min, {make(Op::Max, {value, integer(0)}), last_step(count)});
}

std::optional<CountedStep> as_counted_step(const Program& program, const Expr& expr) {
  std::optional<CountedStep> step;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Min && node.arg(0).op() == Op::Max && expr.type() == Scalar::I64) {
      const Expr& read = node.arg(0).arg(0);
      const Tensor* count = is_final_read(program, read) ? &program.tensor(read.symbol()) : nullptr;
      const auto offset = constant_difference(expr, node);
      if (count != nullptr && is_latched_for(*count, count->symbol) && offset &&
          node == count_read(*count, read.args())) {
        step = {read, node, *offset};
      }
    }
    return node.op() == Op::Add || node.op() == Op::Sub;
  });
  return step;
}

bool is_plain_temporary(const Program& program, const Symbol& tensor) {
  const Tensor& declared = program.tensor(tensor);
  const auto updates_it = [&](const Statement& statement) {
    return !std::holds_alternative<Definition>(statement.node) &&
           written_by(statement).contains(tensor);
  };
  return declared.role == Role::Function || (declared.role == Role::Declared && !declared.format &&
                                             std::ranges::none_of(program.statements, updates_it));
}

std::vector<Expr> variables(const std::vector<Symbol>& symbols) {
  std::vector<Expr> values;
  for (const Symbol& symbol : symbols) {
    values.push_back(var(symbol));
  }
  return values;
}

}  // namespace weft::frontend
