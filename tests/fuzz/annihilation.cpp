#include "tests/fuzz/annihilation.h"

#include <limits>
#include <variant>

#include "ir/traverse.h"

namespace weft::fuzz {
namespace {

using ir::Expr;
using ir::Op;

class Annihilator {
 public:
  explicit Annihilator(const ir::Program& program) : program_(program) {}

  void change(ir::Statement& statement) {
    if (auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      change(definition->value);
    } else if (auto* update = std::get_if<ir::Update>(&statement.node)) {
      change(update->value);
      change(update->where);
    } else if (auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
      for (ir::Statement& inner : block->body) {
        change(inner);
      }
    }
  }

 private:
  void change(Expr& expr) {
    if (expr) {
      expr = ir::rewrite(expr, [this](const Expr& node) { return annihilating(node); });
    }
  }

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
      return unless_decided(node, infinity, unless_decided(node, -infinity, node));
    }
    return node;
  }

  /// `number` where that is an operand of `operation` and may be a fill, and elsewhere `otherwise`.
  Expr unless_decided(const Expr& operation, double number, const Expr& otherwise) const {
    const Expr decisive = ir::real_constant(operation.type(), number);
    Expr is_decided;
    if (operation.op() == Op::Reduce) {
      const ir::Reduction reduction = ir::as_reduction(operation);
      is_decided =
          ir::reduce({ir::Reducer::Any, reduction.binders, may_be_fill(reduction.body, decisive)});
    } else {
      is_decided = ir::make(Op::BitOr, {may_be_fill(operation.arg(0), decisive),
                                        may_be_fill(operation.arg(1), decisive)});
    }
    return ir::make(Op::If, {is_decided, decisive, otherwise});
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
    annihilator.change(statement);
  }
  return program;
}

}  // namespace weft::fuzz
