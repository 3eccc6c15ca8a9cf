#include "frontend/range/set_expressions.h"

#include <isl/ast.h>
#include <isl/ast_build.h>
#include <isl/id.h>
#include <isl/set.h>
#include <isl/val.h>

#include <algorithm>
#include <limits>
#include <memory>
#include <optional>

#include "frontend/check/linear_form.h"

namespace weft::frontend {
namespace {

using ir::Op;
using ir::Scalar;

template <auto Free>
struct Freeing {
  void operator()(auto* object) const { Free(object); }
};
using Ast = std::unique_ptr<isl_ast_expr, Freeing<isl_ast_expr_free>>;
using Build = std::unique_ptr<isl_ast_build, Freeing<isl_ast_build_free>>;

std::optional<Op> operation_of(isl_ast_expr_op_type type) {
  switch (type) {
    case isl_ast_expr_op_and:
    case isl_ast_expr_op_and_then:
      return Op::And;
    case isl_ast_expr_op_or:
    case isl_ast_expr_op_or_else:
      return Op::Or;
    case isl_ast_expr_op_max:
      return Op::Max;
    case isl_ast_expr_op_min:
      return Op::Min;
    case isl_ast_expr_op_minus:
      return Op::Neg;
    case isl_ast_expr_op_add:
      return Op::Add;
    case isl_ast_expr_op_sub:
      return Op::Sub;
    case isl_ast_expr_op_mul:
      return Op::Mul;
    case isl_ast_expr_op_div:
    case isl_ast_expr_op_fdiv_q:
    case isl_ast_expr_op_pdiv_q:
      return Op::FloorDiv;
    case isl_ast_expr_op_pdiv_r:
    case isl_ast_expr_op_zdiv_r:  // Only ever compared with 0.
      return Op::Mod;
    case isl_ast_expr_op_cond:
    case isl_ast_expr_op_select:
      return Op::If;
    case isl_ast_expr_op_eq:
      return Op::Equal;
    case isl_ast_expr_op_le:
      return Op::LessEqual;
    case isl_ast_expr_op_lt:
      return Op::Less;
    case isl_ast_expr_op_ge:
      return Op::GreaterEqual;
    case isl_ast_expr_op_gt:
      return Op::Greater;
    default:
      return std::nullopt;
  }
}

/// ISL writes a condition that is always or never true as an integer.
ir::Expr as_bool(const ir::Expr& expr) {
  const auto value = ir::as_integer(expr);
  return value ? ir::boolean(*value != 0) : expr;
}

/// The same arithmetic in f64, which is inexact but cannot overflow.
ir::Expr estimate(const ir::Expr& expr) {
  const Op op = expr.op();
  if (op != Op::Add && op != Op::Sub && op != Op::Neg && op != Op::Mul) {
    return ir::cast(Scalar::F64, expr);
  }
  std::vector<ir::Expr> args;
  for (const ir::Expr& arg : expr.args()) {
    args.push_back(estimate(arg));
  }
  return ir::make(op, std::move(args));
}

class Converter {
 public:
  explicit Converter(AffineModel& model) : model_(model) {}

  /// Empty if any part fails.
  ir::Expr operator()(const Ast& ast) {
    switch (isl_ast_expr_get_type(ast.get())) {
      case isl_ast_expr_id:
        return variable(ast);
      case isl_ast_expr_int:
        return number(ast);
      case isl_ast_expr_op:
        return operation(ast);
      default:
        return {};
    }
  }

 private:
  ir::Expr variable(const Ast& ast) {
    const std::unique_ptr<isl_id, Freeing<isl_id_free>> id(isl_ast_expr_id_get_id(ast.get()));
    return id ? model_.expr_of(ir::variable_named(isl_id_get_name(id.get()))) : ir::Expr();
  }

  static ir::Expr number(const Ast& ast) {
    const std::unique_ptr<isl_val, Freeing<isl_val_free>> value(
        isl_ast_expr_int_get_val(ast.get()));
    constexpr int64_t most = std::numeric_limits<int64_t>::max();
    if (!value || isl_val_cmp_si(value.get(), most) > 0 || isl_val_cmp_si(value.get(), -most) < 0) {
      return {};
    }
    return integer(isl_val_get_num_si(value.get()));
  }

  ir::Expr operation(const Ast& ast) {
    const std::optional<Op> op = operation_of(isl_ast_expr_op_get_type(ast.get()));
    std::vector<ir::Expr> args;
    for (int i = 0; i < isl_ast_expr_op_get_n_arg(ast.get()); ++i) {
      const ir::Expr arg = (*this)(Ast(isl_ast_expr_op_get_arg(ast.get(), i)));
      if (!arg) {
        return {};
      }
      const bool is_condition = op == Op::And || op == Op::Or || (op == Op::If && i == 0);
      args.push_back(is_condition ? as_bool(arg) : arg);
    }
    if (!op || args.empty()) {
      return {};
    }
    if (is_comparison(*op)) {
      return comparison(*op, args[0], args[1]);
    }
    while (*op != Op::If && args.size() > 2) {
      args.end()[-2] = ir::make(*op, {args.end()[-2], args.back()});
      args.pop_back();
    }
    return ir::make(*op, std::move(args));
  }

  /// The solver's integers are unbounded. Where a side may overflow, a difference that is plainly
  /// large decides by its estimate, and any other is right in spite of wrapping.
  ir::Expr comparison(Op op, const ir::Expr& a, const ir::Expr& b) {
    if (cannot_wrap(a) && cannot_wrap(b)) {
      return ir::make(op, {a, b});
    }
    const ir::Expr difference = ir::make(Op::Sub, {a, b});
    const ir::Expr estimated = estimate(difference);
    const ir::Expr is_small = ir::make(
        Op::Less, {ir::make(Op::Abs, {estimated}), ir::real_constant(Scalar::F64, 0x1p62)});
    return ir::make(Op::If, {is_small, ir::make(op, {difference, integer(0)}),
                             ir::make(op, {estimated, ir::real_constant(Scalar::F64, 0)})});
  }

  bool cannot_wrap(const ir::Expr& expr) {
    const bool is_linear = expr.op() == Op::Add || expr.op() == Op::Sub || expr.op() == Op::Neg ||
                           (expr.op() == Op::Mul && ir::as_integer(expr.arg(0)));
    return !is_linear ||
           (model_.ranges().cannot_wrap(expr) &&
            std::ranges::all_of(expr.args(), [&](const auto& arg) { return cannot_wrap(arg); }));
  }

  AffineModel& model_;
};

}  // namespace

ir::Expr to_expr(const Set& set, const Set& context, AffineModel& model) {
  // The build has to know every variable of the set.
  isl_set* known = isl_set_align_params(context.copy(), isl_set_get_space(set.get()));
  isl_set* simplified = isl_set_coalesce(isl_set_gist(set.copy(), isl_set_copy(known)));
  const Build build(isl_ast_build_from_context(isl_set_universe(isl_set_get_space(known))));
  isl_set_free(known);
  const Ast ast(isl_ast_build_expr_from_set(build.get(), simplified));
  return ast && set.is_known() ? as_bool(Converter(model)(ast)) : ir::Expr();
}

ir::Expr to_expr(const Affine& function, AffineModel& model) {
  const Set domain = function.domain();
  if (!domain.is_surely_inhabited()) {
    return {};
  }
  const Build build(isl_ast_build_from_context(domain.copy()));
  const Ast ast(isl_ast_build_expr_from_pw_aff(build.get(), function.copy()));
  return ast && domain.is_known() ? Converter(model)(ast) : ir::Expr();
}

}  // namespace weft::frontend
