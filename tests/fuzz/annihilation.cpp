#include "tests/fuzz/annihilation.h"

#include <limits>
#include <variant>

#include <functional>
#include <optional>
#include "ir/interpreter/evaluator.h"
#include "ir/traverse.h"

namespace weft::fuzz {
namespace {

using ir::Expr;
using ir::Op;

using Rule = std::function<Expr(const Expr&)>;

void change(ir::Statement& statement, const Rule& rule) {
  if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
    definition->value = ir::rewrite(definition->value, rule);
  } else if (auto* update = std::get_if<ir::Update>(&statement.node)) {
    update->value = ir::rewrite(update->value, rule);
    update->where = update->where ? ir::rewrite(update->where, rule) : Expr();
  } else if (auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
    for (ir::Statement& inner : block->body) {
      change(inner, rule);
    }
  }
}

/// The value of `expr` where every sparse input is absent, if that is a constant.
std::optional<ir::interpreter::Value> fill_of(const ir::Program& program, const Expr& expr) {
  const Expr filled = ir::replace(expr, [&](const Expr& node) {
    if (node.op() == Op::Stored) {
      return ir::boolean(false);
    }
    return node.op() == Op::Access && program.tensor(node.symbol()).format
               ? program.tensor(node.symbol()).fill
               : Expr();
  });
  if (filled->reads_memory || ir::contains(filled, Op::Var)) {
    return std::nullopt;
  }
  return ir::interpreter::evaluate(filled, {});
}

class Annihilator {
 public:
  explicit Annihilator(const ir::Program& program) : program_(program) {}

  Expr annihilating(const Expr& node) const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (!node.type().is_float()) {
      return node;
    }
    const auto is_reduction = [&](ir::Reducer reducer) {
      return node.op() == Op::Reduce && ir::as_reduction(node).reducer == reducer;
    };
    if (node.op() == Op::Mul || is_reduction(ir::Reducer::Prod)) {
      return unless_decided(node, 0, node);
    }
    if (node.op() == Op::Add || is_reduction(ir::Reducer::Sum)) {
      // Either of two opposite infinities may decide, or neither, so zero stands for no one result.
      const Expr is_open =
          ir::make(Op::BitAnd, {is_decided(node, infinity), is_decided(node, -infinity)});
      return ir::make(Op::If,
                      {is_open, ir::real_constant(node.type(), 0),
                       unless_decided(node, infinity, unless_decided(node, -infinity, node))});
    }
    return node;
  }

 private:
  /// `number` where that is an operand of `operation` and may be a fill, and elsewhere `otherwise`.
  Expr unless_decided(const Expr& operation, double number, const Expr& otherwise) const {
    return ir::make(Op::If, {is_decided(operation, number),
                             ir::real_constant(operation.type(), number), otherwise});
  }

  Expr is_decided(const Expr& operation, double number) const {
    const Expr decisive = ir::real_constant(operation.type(), number);
    if (operation.op() == Op::Reduce) {
      const ir::Reduction reduction = ir::as_reduction(operation);
      return ir::reduce(
          {ir::Reducer::Any, reduction.binders, may_be_fill(reduction.body, decisive)});
    }
    return ir::make(Op::BitOr, {may_be_fill(operation.arg(0), decisive),
                                may_be_fill(operation.arg(1), decisive)});
  }

  Expr may_be_fill(const Expr& operand, const Expr& fill) const {
    Expr is_equal = ir::make(Op::Equal, {operand, fill});
    if (operand.op() != Op::Access || program_.tensor(operand.symbol()).role != ir::Role::Input) {
      return is_equal;
    }
    const Expr is_absent = program_.tensor(operand.symbol()).format
                               ? ir::make(Op::Not, {ir::make(Op::Stored, {operand})})
                               : ir::boolean(false);
    return ir::make(Op::BitAnd, {is_absent, is_equal});
  }

  const ir::Program& program_;
};

}  // namespace

ir::Program with_most_annihilation(ir::Program program) {
  Annihilator annihilator(program);
  for (ir::Statement& statement : program.statements) {
    change(statement, [&](const Expr& node) { return annihilator.annihilating(node); });
  }
  return program;
}

ir::Program with_annihilation_in(ir::Program program, size_t statement) {
  const Annihilator annihilator(program);
  change(program.statements[statement],
         [&](const Expr& node) { return annihilator.annihilating(node); });
  return program;
}

ir::Program without_padded_products(ir::Program program) {
  const Rule decided = [&](const Expr& node) {
    bool may_be_padding = false;
    for (size_t n = 0; node.op() == Op::Mul && node.type().is_float() && n < 2; ++n) {
      ir::walk(node.arg(n), [&](const Expr& part) {
        may_be_padding |=
            part.op() == Op::Access && program.tensor(part.symbol()).role != ir::Role::Input;
        return part.op() != Op::Access;
      });
    }
    return may_be_padding ? Annihilator(program).annihilating(node) : node;
  };
  for (ir::Statement& statement : program.statements) {
    change(statement, decided);
  }
  return program;
}

ir::Program with_least_annihilation(ir::Program program) {
  // What comes out of a reduction is never absent.
  const Rule through_reduction = [&](const Expr& node) {
    if (node.op() != Op::If || !node.type().is_float()) {
      return node;
    }
    const auto yes = fill_of(program, node.arg(1));
    const auto no = fill_of(program, node.arg(2));
    const ir::Binder once{{"once", ir::Scalar::I64},
                          ir::constant(ir::Scalar::I64, 0),
                          ir::constant(ir::Scalar::I64, 1)};
    return yes && no && yes != no ? ir::reduce({ir::Reducer::Max, {once}, node}) : node;
  };
  for (ir::Statement& statement : program.statements) {
    change(statement, through_reduction);
  }
  return program;
}

ir::Program with_unsettled_reductions(ir::Program program, double number) {
  const Rule unsettled = [&](const Expr& node) {
    if (node.op() != Op::Reduce || node.type().bytes() < 4 || !node.type().is_float()) {
      return node;
    }
    const ir::Reducer reducer = ir::as_reduction(node).reducer;
    Expr probe = reducer == ir::Reducer::Sum ? ir::make(Op::Sub, {node, node}) : node;
    if ((reducer == ir::Reducer::Max || reducer == ir::Reducer::Min) &&
        ir::contains(node.args().back(), Op::Add)) {
      const double identity =
          std::numeric_limits<double>::infinity() * (reducer == ir::Reducer::Max ? -1 : 1);
      probe = ir::make(Op::Add, {node, ir::real_constant(node.type(), identity)});
    }
    return ir::make(Op::If, {ir::make(Op::Equal, {probe, probe}), node,
                             ir::real_constant(node.type(), number)});
  };
  for (ir::Statement& statement : program.statements) {
    change(statement, unsettled);
  }
  return program;
}

}  // namespace weft::fuzz
