#include "frontend/range/overflow.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "frontend/check/describe.h"
#include "frontend/check/linear_form.h"
#include "frontend/range/value_ranges.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;
using ir::Scalar;

constexpr size_t most_terms = 64;
constexpr size_t highest_degree = 16;
constexpr Number largest_assumed = 256;

/// A bound on an absolute value: a sum of products of the absolute values of atoms, which are
/// expressions over sizes and scalars. It stays small however many stages an index goes through.
struct Magnitude {
  std::map<std::vector<size_t>, double> terms;  // From sorted atoms to a positive coefficient.

  Magnitude operator+(Magnitude other) const {
    for (const auto& [atoms, coefficient] : terms) {
      other.terms[atoms] += coefficient;
    }
    return other;
  }

  Magnitude operator*(const Magnitude& other) const {
    Magnitude product;
    for (const auto& [left, a] : terms) {
      for (const auto& [right, b] : other.terms) {
        std::vector<size_t> atoms(left.size() + right.size());
        std::ranges::merge(left, right, atoms.begin());
        product.terms[atoms] += a * b;
      }
    }
    return product;
  }

  /// At least as large as both.
  Magnitude operator|(Magnitude other) const {
    for (const auto& [atoms, coefficient] : terms) {
      other.terms[atoms] = std::max(other.terms[atoms], coefficient);
    }
    return other;
  }

  bool is_manageable() const {
    return terms.size() <= most_terms && std::ranges::all_of(terms, [](const auto& term) {
             return term.first.size() <= highest_degree;
           });
  }
};

/// Nothing where data, or something else that sizes and scalars do not bound, goes in.
using Bound = std::optional<Magnitude>;

Magnitude constant_magnitude(Number value) {
  return value == 0 ? Magnitude() : Magnitude{{{{}, static_cast<double>(std::fabs(value))}}};
}

Bound larger(const Bound& a, const Bound& b) {
  return a && b ? Bound(*a | *b) : std::nullopt;
}

bool is_arithmetic(const ir::Expr& expr) {
  return expr.type() == Scalar::I64 && expr.op() >= Op::Add && expr.op() <= Op::ShiftRight;
}

/// Whether the bound on `expr` is also one on its operands.
bool covers_operands(Op op) {
  return op == Op::Add || op == Op::Sub || op == Op::Neg || op == Op::Abs || op == Op::Min ||
         op == Op::Max;
}

class Guard {
 public:
  Guard(const ir::Program& program, const Needs& needs)
      : program_(program), needs_(needs), ranges_(program, needs) {}

  OverflowGuards run() {
    for (const auto& [symbol, tensor] : program_.tensors) {
      for (const ir::Expr& extent : tensor.shape) {
        guard_extent(extent, tensor.location);
      }
    }
    const std::vector<Evaluation>& evaluations = needs_.evaluations();
    std::for_each(evaluations.rbegin(), evaluations.rend(),
                  [&](const Evaluation& evaluation) { visit(evaluation); });
    return std::move(guards_);
  }

 private:
  /// Entry limits every extent, so one that is a parameter as it stands needs no more.
  void guard_extent(const ir::Expr& extent, const ir::Location& location) {
    if (is_arithmetic(extent) || extent.op() == Op::If) {
      guard(extent, location, false);
    } else {
      guards_.bounded.insert(extent);
    }
  }

  void visit(const Evaluation& evaluation) {
    bind(evaluation.binders, evaluation.location);
    for (const ir::Expr& node : needs_.nodes(evaluation)) {
      if (node.op() == Op::Reduce) {
        bind(ir::as_reduction(node).binders, node->location);
      } else if (node.op() == Op::Access) {
        visit_access(node);
      }
    }
  }

  void bind(const std::vector<ir::Binder>& binders, const ir::Location& location) {
    for (const ir::Binder& binder : binders) {
      if (binder.end) {
        guard(binder.begin, location, false);
        guard(binder.end, location, false);
        indices_[binder.index] = larger(of_bound(binder.begin), of_bound(binder.end));
      }
    }
  }

  void visit_access(const ir::Expr& access) {
    const Evaluation* read = needs_.function(access.symbol());
    for (size_t i = 0; i < access.args().size(); ++i) {
      guard(access.arg(i), access->location, false);
      if (read != nullptr) {
        const Bound subscript = of(access.arg(i));
        const auto place = indices_.emplace(read->binders[i].index, subscript).first;
        place->second = larger(place->second, subscript);
      }
    }
  }

  /// Bounds `expr` and the arithmetic inside it. `is_covered` if a requirement already does.
  void guard(const ir::Expr& expr, const ir::Location& location, bool is_covered) {
    if (expr.op() == Op::Constant || guards_.bounded.contains(expr) ||
        !visited_.insert(expr).second) {
      return;
    }
    const bool may_be_large = ranges_.before_wrapping(expr).magnitude() > max_index_magnitude;
    if (const Bound bound = may_be_large ? of(expr) : std::nullopt) {
      // An index is as large as the bounds or the subscripts that it comes from.
      const bool is_index = expr.op() == Op::Var && !ranges_.is_uniform(expr);
      if (!is_covered && !is_index) {
        require_small(expr, *bound, location);
      }
      guards_.bounded.insert(expr);
      is_covered = true;
    }
    if (is_arithmetic(expr) || expr.op() == Op::If) {
      for (size_t i = expr.op() == Op::If ? 1 : 0; i < expr.args().size(); ++i) {
        guard(expr.arg(i), location, is_covered && covers_operands(expr.op()));
      }
    }
  }

  void require_small(const ir::Expr& expr, const Magnitude& bound, const ir::Location& location) {
    if (!required_.insert(bound.terms).second) {
      return;
    }
    ir::Expr sum;
    std::set<ir::Symbol> variables;
    for (const auto& [atoms, coefficient] : bound.terms) {
      ir::Expr term = coefficient != 1 || atoms.empty()
                          ? ir::real_constant(Scalar::F64, coefficient)
                          : ir::Expr();
      for (const size_t atom : atoms) {
        const ir::Expr factor = ir::make(Op::Abs, {ir::cast(Scalar::F64, atoms_[atom])});
        term = term ? ir::make(Op::Mul, {term, factor}) : factor;
        variables.merge(ir::free_variables(atoms_[atom]));
      }
      sum = sum ? ir::make(Op::Add, {sum, term}) : term;
    }
    if (!sum) {
      return;
    }
    ir::Message message{describe(expr) +
                        " is too large for index arithmetic, which has to stay below 2^57"};
    for (const ir::Symbol& variable : variables) {
      if (variable.type().is_integer()) {
        message.emplace_back((message.size() == 1 ? ": " : ", ") + variable.name() + " = ");
        message.emplace_back(ir::cast(Scalar::I64, ir::var(variable)));
      }
    }
    const ir::Expr limit = ir::real_constant(Scalar::F64, static_cast<double>(max_index_magnitude));
    guards_.requirements.push_back(
        {ir::make(Op::Less, {sum, limit}), std::move(message), location});
  }

  Magnitude atom(const ir::Expr& uniform) {
    const ValueRange range = ranges_.of(uniform);
    if (range.least == range.greatest) {
      return constant_magnitude(range.least);
    }
    const auto [place, is_new] = atom_numbers_.emplace(uniform, atoms_.size());
    if (is_new) {
      atoms_.push_back(uniform);
    }
    return {{{{place->second}, 1.0}}};
  }

  /// A bound has been guarded itself, so its own value is the tightest thing to go by.
  Bound of_bound(const ir::Expr& bound) {
    return ranges_.is_uniform(bound) ? atom(bound) : of(bound);
  }

  Bound of(const ir::Expr& expr) {
    if (const auto found = known_.find(expr); found != known_.end()) {
      return found->second;
    }
    Bound bound = of_operation(expr);
    if (bound && !bound->is_manageable()) {
      bound.reset();
    }
    return known_[expr] = bound;
  }

  Bound of_operation(const ir::Expr& expr) {
    if (is_arithmetic(expr)) {
      return of_arithmetic(expr);
    }
    if (expr.op() == Op::If) {
      return larger(of(expr.arg(1)), of(expr.arg(2)));
    }
    if (ranges_.is_uniform(expr)) {
      return atom(expr);
    }
    if (expr.op() == Op::Var) {
      return indices_[expr.symbol()];
    }
    if (!expr->reads_memory && is_position_of_best(expr)) {
      return larger(larger(of_bound(expr.arg(1)), of_bound(expr.arg(2))), constant_magnitude(1));
    }
    // The range of a wide type would refuse calls that come nowhere near overflowing.
    const Number most = ranges_.of(expr).magnitude();
    return expr->reads_memory || most > largest_assumed ? std::nullopt
                                                        : Bound(constant_magnitude(most));
  }

  Bound of_arithmetic(const ir::Expr& expr) {
    Bound a = of(expr.arg(0));
    Bound b = of(expr.args().back());
    if (!a || !b) {
      return std::nullopt;
    }
    switch (expr.op()) {
      case Op::Add:
      case Op::Sub:
        return *a + *b;
      case Op::Mul:
        return *a * *b;
      case Op::FloorDiv:
      case Op::ShiftRight:
        return a;
      case Op::Mod:
        return b;
      case Op::ShiftLeft:
        if (!ranges_.is_uniform(expr.arg(1))) {
          return std::nullopt;
        }
        return *a * atom(ir::make(Op::ShiftLeft, {integer(1), expr.arg(1)}));
      case Op::BitAnd:
      case Op::BitOr:
      case Op::BitXor:
      case Op::BitNot:
        return (*a | *b) * constant_magnitude(2) + constant_magnitude(1);
      default:
        return *a | *b;
    }
  }

  const ir::Program& program_;
  const Needs& needs_;
  ValueRanges ranges_;
  OverflowGuards guards_;
  std::map<ir::Symbol, Bound> indices_;
  std::vector<ir::Expr> atoms_;
  ExprMap<size_t> atom_numbers_;
  ExprMap<Bound> known_;
  ExprSet visited_;
  std::set<std::map<std::vector<size_t>, double>> required_;
};

}  // namespace

OverflowGuards guard_against_overflow(const ir::Program& program, const Needs& needs) {
  return Guard(program, needs).run();
}

}  // namespace weft::frontend
