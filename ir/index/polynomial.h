// The normal form of index arithmetic: a sum of products of atoms. An atom is any Index
// expression that is not a sum or a product: a variable, a min, a floor division, a piece of data.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ir/expr.h"

namespace weft::ir {

/// Orders atoms from those fixed outermost to those fixed innermost. An atom comes after the
/// atoms inside it.
bool atom_before(const Expr& a, const Expr& b);

int64_t floor_divide(int64_t a, int64_t b);
int64_t ceil_divide(int64_t a, int64_t b);

/// Arithmetic throws `std::overflow_error` if a coefficient does not fit.
class Polynomial {
 public:
  struct Term {
    std::vector<Expr> atoms;  // Sorted by `atom_before`, and never empty.
    int64_t coefficient = 0;
  };

  /// `coefficient * atom + rest`, where neither part has `atom` as a factor.
  struct Linear;

  Polynomial() = default;
  explicit Polynomial(int64_t constant) : constant_(constant) {}
  explicit Polynomial(const Expr& expr);
  explicit Polynomial(Term term);

  Polynomial operator+(const Polynomial& other) const;
  Polynomial operator-(const Polynomial& other) const { return *this + other * -1; }
  Polynomial operator*(const Polynomial& other) const;
  Polynomial operator+(int64_t offset) const { return *this + Polynomial(offset); }
  Polynomial operator-(int64_t offset) const { return *this - Polynomial(offset); }
  Polynomial operator*(int64_t factor) const;
  bool operator==(const Polynomial& other) const;

  const std::vector<Term>& terms() const { return terms_; }
  int64_t constant() const { return constant_; }
  bool is_constant() const { return terms_.empty(); }
  std::optional<int64_t> as_constant() const;

  /// The last atom by `atom_before`. The polynomial is not constant.
  const Expr& leading_atom() const { return terms_.back().atoms.back(); }

  /// The greatest common divisor of the coefficients, without the constant; 0 if there are none.
  int64_t content() const;
  /// Divides each coefficient exactly, and the constant rounding down.
  Polynomial floor_divided(int64_t divisor) const;

  /// Nothing if `atom` is squared.
  std::optional<Linear> linear_in(const Expr& atom) const;
  /// Nothing if `variable` is squared or occurs inside another atom.
  std::optional<Linear> linear_in(const Symbol& variable) const;

  Expr to_expr() const;

 private:
  static Polynomial of_atom(const Expr& atom) { return Polynomial(Term{{atom}, 1}); }

  std::vector<Term> terms_;  // Sorted by their atoms, from the last; no coefficient is 0.
  int64_t constant_ = 0;
};

struct Polynomial::Linear {
  Polynomial coefficient;
  Polynomial rest;
};

}  // namespace weft::ir
