#include "schedule/rewrite/contraction.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/reduction_stages.h"
#include "schedule/rewrite/pattern.h"
#include "schedule/sparsity.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr uint32_t most_nodes = 2000;
constexpr size_t most_terms = 256;  // Before like ones are collected.
constexpr size_t most_factors = 128;
constexpr size_t most_binders = 40;
constexpr double highest_power = 4;

/// `a or b` and `a | b` are the same on bools, and so are the two kinds of `and`.
Op plain(const Expr& expr) {
  if (expr.type().is_bool() && (expr.op() == Op::Or || expr.op() == Op::And)) {
    return expr.op() == Op::Or ? Op::BitOr : Op::BitAnd;
  }
  return expr.op();
}

bool is_reduction_by(Reducer reducer, const Expr& expr) {
  return expr.op() == Op::Reduce && static_cast<Reducer>(expr->integer) == reducer;
}

bool is_constant(const Expr& expr, const Expr& value) {
  return expr.op() == Op::Constant && is_same_fill(expr, value);
}

/// The first operation in a term that is not the reducer's own.
Expr first_product(Reducer reducer, const Expr& term) {
  const Op plus = *combining_op(reducer);
  if (term.op() == Op::If) {
    return first_product(reducer, term.arg(term.arg(1).op() == Op::Constant ? 2 : 1));
  }
  if (is_reduction_by(reducer, term)) {
    return first_product(reducer, term.args().back());
  }
  if (term.op() != plus) {
    return term;
  }
  Expr left = first_product(reducer, term.arg(0));
  return left.op() == Op::Add ? left : first_product(reducer, term.arg(1));
}

Algebra algebra_of(const Reduction& reduction) {
  const Reducer reducer = reduction.reducer;
  const Type type = reduction.body.type();
  Op times = reducer == Reducer::Sum ? Op::Mul : Op::BitAnd;
  if (reducer == Reducer::Min || reducer == Reducer::Max) {
    const bool adds = type.is_float() && first_product(reducer, reduction.body).op() == Op::Add;
    times = adds ? Op::Add : reducer == Reducer::Min ? Op::Max : Op::Min;
  }
  return {reducer, times, identity_of(*combining_op(reducer), type), identity_of(times, type)};
}

/// Takes a term apart into a sum of products.
class Splitter {
 public:
  struct Product {
    int64_t count = 1;
    std::vector<Binder> binders;
    std::vector<Factor> factors;
  };
  using Sum = std::vector<Product>;

  Splitter(const Reduction& reduction, std::optional<Expansion> how)
      : algebra_(algebra_of(reduction)), how_(how), around_(reduction.binders) {}

  const Algebra& algebra() const { return algebra_; }
  bool is_too_large() const { return is_too_large_; }

  /// A condition is taken out only at the top of a term: under a product, its zero may meet NaN.
  Sum of_term(const Expr& term) {
    if (term.op() == Op::If && is_constant(term.arg(2), algebra_.zero)) {
      return product(conditions(term.arg(0)), of_term(term.arg(1)));
    }
    if (term.op() == Op::If && is_constant(term.arg(1), algebra_.zero)) {
      return product(conditions(negation(term.arg(0))), of_term(term.arg(2)));
    }
    return of(term);
  }

 private:
  Sum of(const Expr& expr) {
    if (is_too_large_) {
      return {};
    }
    if (plain(expr) == algebra_.times) {
      Sum left = of(expr.arg(0));
      return product(left, of(expr.arg(1)));
    }
    if (how_ && is_reduction_by(algebra_.reducer, expr) &&
        std::ranges::none_of(as_reduction(expr).binders, is_from_data)) {
      return of_nested(as_reduction(expr));
    }
    const bool is_sum = algebra_.reducer == Reducer::Sum;
    if (how_ == Expansion::MultiplyOut &&
        (plain(expr) == combining_op(algebra_.reducer) || (is_sum && expr.op() == Op::Sub)) &&
        gains_by_splitting(expr)) {
      Sum terms = of(expr.arg(0));
      for (Product& term : of(expr.arg(1))) {
        term.count *= expr.op() == Op::Sub ? -1 : 1;
        terms.push_back(std::move(term));
      }
      return terms;
    }
    return is_sum ? of_arithmetic(expr) : leaf(expr);
  }

  /// What only sums of products have.
  Sum of_arithmetic(const Expr& expr) {
    const Op op = expr.op();
    if (op == Op::Neg && how_ == Expansion::MultiplyOut) {
      return product({{.count = -1}}, of(expr.arg(0)));
    }
    if (op == Op::Neg) {
      return product(leaf(constant(expr.type(), -1)), of(expr.arg(0)));
    }
    if (op == Op::Div && !varies(expr.arg(1)) && varies(expr.arg(0))) {
      const Expr divisor = cast(algebra_.one.type().scalar, expr.arg(1));
      return product(of(expr.arg(0)), leaf(make(Op::Div, {algebra_.one, divisor})));
    }
    if (op == Op::Cast && expr.arg(0).type().is_bool() && plain(expr.arg(0)) == Op::BitAnd) {
      const auto side = [&](size_t n) { return of(cast(expr.type().scalar, expr.arg(0).arg(n))); };
      const Sum left = side(0);
      return product(left, side(1));
    }
    if (how_ == Expansion::MultiplyOut && op == Op::Cast && expr.type() == Scalar::F64 &&
        expr.arg(0).type() == Scalar::F32) {
      return of(expr.arg(0));  // Its leaves are widened instead.
    }
    const double power = op == Op::Pow && expr.arg(1).op() == Op::Constant ? expr.arg(1)->real : 0;
    if (how_ != Expansion::MultiplyOut || power < 2 || power > highest_power ||
        power != std::floor(power)) {
      return leaf(expr);
    }
    const bool drops_sign = expr.arg(0).op() == Op::Abs && std::fmod(power, 2) == 0;
    Sum result{Product()};
    for (int n = 0; n < power; ++n) {
      result = product(result, of(drops_sign ? expr.arg(0).arg(0) : expr.arg(0)));
    }
    return result;
  }

  /// Each copy of a reduction needs indices of its own.
  Sum of_nested(const Reduction& nested) {
    Product outer;
    Substitution renamed;
    for (const Binder& binder : nested.binders) {
      outer.binders.push_back({Symbol(binder.index.name(), binder.index.type()),
                               substitute(binder.begin, renamed), substitute(binder.end, renamed)});
      renamed[binder.index] = var(outer.binders.back().index);
    }
    around_.insert(around_.end(), outer.binders.begin(), outer.binders.end());
    return product({outer}, of_term(substitute(nested.body, renamed)));
  }

  Sum conditions(const Expr& condition) {
    if (plain(condition) == Op::BitAnd) {
      const Sum left = conditions(condition.arg(0));
      return product(left, conditions(condition.arg(1)));
    }
    return {{.factors = {{condition, algebra_.reducer != Reducer::Any}}}};
  }

  Sum leaf(const Expr& expr) const {
    return {{.factors = {{cast(algebra_.one.type().scalar, expr)}}}};
  }

  Sum product(const Sum& a, const Sum& b) {
    Sum result;
    is_too_large_ |= a.size() * b.size() > most_terms;
    for (size_t n = 0; !is_too_large_ && n < a.size() * b.size(); ++n) {
      Product& term = result.emplace_back(a[n / b.size()]);
      const Product& right = b[n % b.size()];
      term.count *= right.count;
      term.binders.insert(term.binders.end(), right.binders.begin(), right.binders.end());
      term.factors.insert(term.factors.end(), right.factors.begin(), right.factors.end());
      is_too_large_ |=
          how_ && (term.factors.size() > most_factors || term.binders.size() > most_binders);
    }
    return result;
  }

  bool varies(const Expr& expr) const {
    return std::ranges::any_of(around_, [&](const Binder& b) { return uses(expr, b.index); });
  }

  /// A sum such as `x[j] + z[j]` costs no more than either side does.
  bool gains_by_splitting(const Expr& sum) const {
    const std::set<Symbol> left = free_variables(sum.arg(0));
    return varies(sum) &&
           (left.size() > 1 || left != free_variables(sum.arg(1)) || contains(sum, Op::Reduce));
  }

  Algebra algebra_;
  std::optional<Expansion> how_;
  std::vector<Binder> around_;
  bool is_too_large_ = false;
};

/// Gives the indices after the first `kept` names of their own.
Expr with_distinct_names(const Contraction& contraction, size_t kept, std::set<std::string> taken) {
  Substitution renamed;
  for (const Binder& binder : contraction.binders) {
    const bool stays = &binder < contraction.binders.data() + kept;
    const std::string name = stays ? binder.index.name() : fresh_name(binder.index.name(), taken);
    taken.insert(name);
    renamed[binder.index] = var(Symbol(name, binder.index.type()));
  }
  return substitute(to_expr(contraction), renamed);
}

}  // namespace

std::string obstacle_to_regrouping(const Expr& reduction) {
  const auto& [reducer, binders, body] = as_reduction(reduction);
  if (reducer != Reducer::Sum && reducer != Reducer::Min && reducer != Reducer::Max &&
      reducer != Reducer::Any) {
    return fmt::format(
        "only the terms of `sum`, `min`, `max` and `any` can be regrouped, not those "
        "of `{}`",
        spelling(reducer));
  }
  if (body.type().is_float() && body.type().bytes() == 2) {
    return fmt::format("{} has too few digits for its terms to be regrouped",
                       to_string(body.type()));
  }
  if (reduction->tree_size > most_nodes) {
    return fmt::format("the reduction has more than {} operators", most_nodes);
  }
  if (reducer == Reducer::Min || reducer == Reducer::Max) {
    const Op op = first_product(reducer, body).op();
    if (op == Op::Mul) {
      return fmt::format("`*` does not distribute over `{}`, since a factor may be negative",
                         spelling(reducer));
    }
    if (op == Op::Add && !body.type().is_float()) {
      return fmt::format("`+` does not distribute over `{}` on integers, since they wrap",
                         spelling(reducer));
    }
  }
  return {};
}

bool is_from_data(const Binder& binder) {
  return binder.begin->reads_memory || binder.end->reads_memory;
}

Contraction contraction_of(const Expr& reduction) {
  const Reduction parts = as_reduction(reduction);
  Splitter splitter(parts, std::nullopt);
  return {splitter.algebra(), parts.binders, splitter.of_term(parts.body).front().factors,
          reduction->location};
}

Expr to_expr(const Contraction& contraction) {
  const Algebra& algebra = contraction.algebra;
  const Op times = algebra.times == Op::BitAnd ? Op::And : algebra.times;
  Expr product;
  Expr condition = boolean(true);
  for (const auto& [value, is_condition] : contraction.factors) {
    if (is_condition) {
      condition = both(condition, value);
    } else {
      product = product ? make(times, {product, value}) : value;
    }
  }
  Expr term = product ? product : algebra.one;
  term = as_integer(condition) == 1 ? term : make(Op::If, {condition, term, algebra.zero});
  return contraction.binders.empty()
             ? term
             : reduce({algebra.reducer, contraction.binders, term}, contraction.location);
}

std::optional<std::vector<Term>> expanded(const Expr& reduction, Expansion how,
                                          const std::set<std::string>& taken) {
  const Reduction parts = as_reduction(reduction);
  Splitter splitter(parts, how);
  const Splitter::Sum products = splitter.of_term(parts.body);
  if (splitter.is_too_large() || products.size() > most_terms) {
    return std::nullopt;
  }
  std::vector<Term> terms;
  std::vector<Expr> forms;
  for (const Splitter::Product& product : products) {
    Contraction term{splitter.algebra(), parts.binders, product.factors, reduction->location};
    term.binders.insert(term.binders.end(), product.binders.begin(), product.binders.end());
    const Expr form = products.size() > 1 ? pattern_of(term, {}).form : Expr();
    const size_t like = std::ranges::find(forms, form) - forms.begin();
    if (like == forms.size()) {
      forms.push_back(form);
      terms.push_back({product.count, with_distinct_names(term, parts.binders.size(), taken)});
    } else if (parts.reducer == Reducer::Sum) {
      terms[like].count += product.count;
    }
  }
  return terms;
}

std::string fresh_name(const std::string& name, const std::set<std::string>& taken) {
  std::string fresh = name;
  for (int number = 2; taken.contains(fresh); ++number) {
    fresh = fmt::format("{}_{}", name, number);
  }
  return fresh;
}

std::vector<Expr> reductions_in(const Expr& expr) {
  std::vector<Expr> found;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Reduce) {
      found.push_back(node);
    }
    return true;
  });
  return found;
}

}  // namespace weft::schedule
