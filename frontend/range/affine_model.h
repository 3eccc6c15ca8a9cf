// Integer expressions and conditions as affine functions and sets.
#pragma once

#include <cstdint>
#include <vector>

#include "frontend/range/needs.h"
#include "frontend/range/value_ranges.h"
#include "ir/sets/integer_sets.h"

namespace weft::frontend {

using ir::Affine;
using ir::Set;
using ir::Solver;
using ir::Variable;

enum class Meaning : uint8_t {
  Parameter,  // A size or a scalar.
  Atom,       // Something not affine in those, such as `H * W`. Entry can compute it.
  Index,
  Opaque,  // Data, or something not affine in an index. A set that has one is only a superset.
};

struct Outcomes {
  Set yes;
  Set no;
};

/// What is not affine becomes a variable, the same for equal expressions, with what is known of it
/// as the domain of the function that it is in.
class AffineModel {
 public:
  AffineModel(const Solver& solver, ValueRanges& ranges) : solver_(solver), ranges_(ranges) {}

  /// For an integer whose values fit an I64.
  Affine value(const ir::Expr& expr);
  Outcomes condition(const ir::Expr& expr);

  /// `points`, with the products and quotients of indices in `expr` kept between their extremes.
  Set bound_nonaffine_terms(Set points, const ir::Expr& expr);

  /// The least or greatest value over `points`, in terms of sizes and scalars. Empty if unknown.
  ir::Expr extreme(const Set& points, const Affine& function, bool greatest);

  Variable variable_for(const ir::Expr& expr);
  Variable new_variable();
  Meaning meaning(Variable variable) const { return variables_[variable].meaning; }
  bool is_uniform(Variable variable) const { return meaning(variable) <= Meaning::Atom; }
  bool has(const Set& set, Meaning wanted) const;
  /// The variable as an I64.
  const ir::Expr& expr_of(Variable variable) const { return variables_[variable].expr; }

  /// What the types of `variables` say about them.
  Set limits(const std::vector<Variable>& variables);

  const Solver& solver() const { return solver_; }
  ValueRanges& ranges() { return ranges_; }

 private:
  struct Entry {
    ir::Expr expr;
    Meaning meaning;
  };

  Affine translate(const ir::Expr& expr);
  Affine translate_arithmetic(const ir::Expr& expr);
  Affine product(const ir::Expr& a, const ir::Expr& b);
  Affine monomial(const ir::Expr& a, const ir::Expr& b);
  Affine unknown(const ir::Expr& expr);
  Set facts(const ir::Expr& expr, const Affine& result);
  Outcomes translate_condition(const ir::Expr& expr);
  Outcomes compare(const ir::Expr& comparison);
  std::optional<int64_t> fixed_value(const ir::Expr& expr);
  bool is_modelled(const ir::Expr& expr);
  std::vector<ir::Expr> ends(const Set& points, const ir::Expr& operand);

  const Solver& solver_;
  ValueRanges& ranges_;
  std::vector<Entry> variables_;
  ExprMap<Variable> numbers_;
  ExprMap<Affine> values_;
  ExprMap<Outcomes> conditions_;
};

}  // namespace weft::frontend
