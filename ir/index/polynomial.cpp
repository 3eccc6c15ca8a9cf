#include "ir/index/polynomial.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <numeric>
#include <ranges>
#include <stdexcept>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"

namespace weft::ir {
namespace {

/// A product of sums that would have more terms, or a higher degree, stays an atom.
constexpr size_t max_expanded_terms = 64;
constexpr size_t max_degree = 2 * 16;

/// The least integer is left out, so that every coefficient can be negated.
int64_t checked(bool overflowed, const int64_t& result) {
  if (overflowed || result == std::numeric_limits<int64_t>::min()) {
    throw std::overflow_error("index arithmetic overflows 64 bits");
  }
  return result;
}

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return checked(__builtin_add_overflow(a, b, &sum), sum);
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return checked(__builtin_mul_overflow(a, b, &product), product);
}

bool term_before(const Polynomial::Term& a, const Polynomial::Term& b) {
  return std::lexicographical_compare(a.atoms.rbegin(), a.atoms.rend(), b.atoms.rbegin(),
                                      b.atoms.rend(), atom_before);
}

size_t degree(const Polynomial& polynomial) {
  size_t highest = 0;
  for (const Polynomial::Term& term : polynomial.terms()) {
    highest = std::max(highest, term.atoms.size());
  }
  return highest;
}

Expr product(const Polynomial::Term& term, int64_t coefficient) {
  Expr result;
  for (const Expr& atom : std::views::reverse(term.atoms)) {
    result = result ? make(Op::Mul, {result, atom}) : atom;
  }
  return coefficient == 1 ? result : make(Op::Mul, {result, index_constant(coefficient)});
}

}  // namespace

bool atom_before(const Expr& a, const Expr& b) {
  if (a->newest_variable != b->newest_variable) {
    return a->newest_variable < b->newest_variable;
  }
  return a->depth != b->depth ? a->depth < b->depth : compare(a, b) < 0;
}

int64_t floor_divide(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t ceil_divide(int64_t a, int64_t b) {
  return floor_divide(a, b) + (a % b != 0 ? 1 : 0);
}

Polynomial::Polynomial(Term term) {
  if (term.atoms.empty()) {
    constant_ = term.coefficient;
  } else if (term.coefficient != 0) {
    terms_.push_back(std::move(term));
  }
}

Polynomial::Polynomial(const Expr& expr) {
  switch (expr.op()) {
    case Op::Constant:
      constant_ = checked(false, expr->integer);
      break;
    case Op::Add:
      *this = Polynomial(expr.arg(0)) + Polynomial(expr.arg(1));
      break;
    case Op::Sub:
      *this = Polynomial(expr.arg(0)) - Polynomial(expr.arg(1));
      break;
    case Op::Neg:
      *this = Polynomial(expr.arg(0)) * -1;
      break;
    case Op::Mul: {
      const Polynomial a(expr.arg(0));
      const Polynomial b(expr.arg(1));
      const bool small = a.terms_.size() * b.terms_.size() <= max_expanded_terms &&
                         degree(a) + degree(b) <= max_degree;
      *this = small ? a * b : of_atom(expr);
      break;
    }
    default:
      terms_.push_back({{expr}, 1});
  }
}

Polynomial Polynomial::operator+(const Polynomial& other) const {
  Polynomial sum(checked_add(constant_, other.constant_));
  sum.terms_.reserve(terms_.size() + other.terms_.size());
  auto a = terms_.begin();
  auto b = other.terms_.begin();
  while (a != terms_.end() && b != other.terms_.end()) {
    if (a->atoms == b->atoms) {
      if (const int64_t coefficient = checked_add(a->coefficient, b->coefficient)) {
        sum.terms_.push_back({a->atoms, coefficient});
      }
      ++a;
      ++b;
    } else {
      sum.terms_.push_back(term_before(*a, *b) ? *a++ : *b++);
    }
  }
  sum.terms_.insert(sum.terms_.end(), a, terms_.end());
  sum.terms_.insert(sum.terms_.end(), b, other.terms_.end());
  return sum;
}

Polynomial Polynomial::operator*(int64_t factor) const {
  if (factor == 0) {
    return {};
  }
  Polynomial scaled = *this;
  scaled.constant_ = checked_multiply(constant_, factor);
  for (Term& term : scaled.terms_) {
    term.coefficient = checked_multiply(term.coefficient, factor);
  }
  return scaled;
}

Polynomial Polynomial::operator*(const Polynomial& other) const {
  if (is_constant()) {
    return other * constant_;
  }
  Polynomial result = *this * other.constant_;
  for (const Term& b : other.terms_) {
    result = result + Polynomial(Term{b.atoms, checked_multiply(constant_, b.coefficient)});
    for (const Term& a : terms_) {
      Term term{{}, checked_multiply(a.coefficient, b.coefficient)};
      std::merge(a.atoms.begin(), a.atoms.end(), b.atoms.begin(), b.atoms.end(),
                 std::back_inserter(term.atoms), atom_before);
      result = result + Polynomial(std::move(term));
    }
  }
  return result;
}

bool Polynomial::operator==(const Polynomial& other) const {
  return constant_ == other.constant_ &&
         std::equal(terms_.begin(), terms_.end(), other.terms_.begin(), other.terms_.end(),
                    [](const Term& a, const Term& b) {
                      return a.coefficient == b.coefficient && a.atoms == b.atoms;
                    });
}

std::optional<int64_t> Polynomial::as_constant() const {
  return is_constant() ? std::optional(constant_) : std::nullopt;
}

int64_t Polynomial::content() const {
  int64_t divisor = 0;
  for (const Term& term : terms_) {
    divisor = std::gcd(divisor, term.coefficient);
  }
  return divisor;
}

Polynomial Polynomial::floor_divided(int64_t divisor) const {
  Polynomial quotient = *this;
  quotient.constant_ = floor_divide(constant_, divisor);
  for (Term& term : quotient.terms_) {
    term.coefficient /= divisor;
  }
  return quotient;
}

std::optional<Polynomial::Linear> Polynomial::linear_in(const Expr& atom) const {
  Linear parts{{}, Polynomial(constant_)};
  for (const Term& term : terms_) {
    const auto power = std::count(term.atoms.begin(), term.atoms.end(), atom);
    if (power > 1) {
      return std::nullopt;
    }
    if (power == 0) {
      parts.rest.terms_.push_back(term);
    } else {
      Term others = term;
      std::erase(others.atoms, atom);
      parts.coefficient = parts.coefficient + Polynomial(std::move(others));
    }
  }
  return parts;
}

std::optional<Polynomial::Linear> Polynomial::linear_in(const Symbol& variable) const {
  for (const Term& term : terms_) {
    for (const Expr& atom : term.atoms) {
      if (atom.op() != Op::Var && uses(atom, variable)) {
        return std::nullopt;
      }
    }
  }
  return linear_in(index_var(variable));
}

Expr Polynomial::to_expr() const {
  Expr sum;
  for (const Term& term : terms_) {
    if (term.coefficient > 0) {
      const Expr addend = product(term, term.coefficient);
      sum = sum ? make(Op::Add, {sum, addend}) : addend;
    }
  }
  const bool constant_leads = !sum;
  if (constant_leads) {
    sum = index_constant(constant_);
  }
  for (const Term& term : terms_) {
    if (term.coefficient < 0) {
      const Expr subtrahend = product(term, -term.coefficient);
      sum = as_integer(sum) == 0 ? make(Op::Neg, {subtrahend}) : make(Op::Sub, {sum, subtrahend});
    }
  }
  if (constant_leads || constant_ == 0) {
    return sum;
  }
  return make(constant_ > 0 ? Op::Add : Op::Sub, {sum, index_constant(std::abs(constant_))});
}

}  // namespace weft::ir
