// What is known about indices and sizes at one place in a loop nest, and what follows from it.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ir/expr.h"
#include "ir/index/polynomial.h"

namespace weft::ir {

/// Proves inequalities by eliminating atoms from the innermost outwards, within a fixed number of
/// steps. It is sound and incomplete, and works best when inner symbols are newer than outer ones.
/// Nothing is ever assumed about memory, which may change.
class Facts {
 public:
  /// Forgets, when it ends, all that was assumed during its life.
  class Scope {
   public:
    explicit Scope(Facts& facts) : facts_(facts), size_(facts.history_.size()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { facts_.forget_after(size_); }

   private:
    Facts& facts_;
    size_t size_;
  };

  void assume(const Expr& condition, bool truth = true);
  void assume_non_negative(const Polynomial& value);
  void assume_range(const Symbol& index, const Expr& begin, const Expr& end);
  void assume_value(const Symbol& variable, const Expr& value);

  bool proves_non_negative(const Polynomial& value) const;
  bool proves_less_equal(const Expr& a, const Expr& b) const;
  std::optional<int64_t> constant_upper_bound(const Expr& value) const;

 private:
  class Search;

  void record(const Polynomial& fact, int depth);
  void assume_unequal(const Expr& condition, bool truth);
  void forget_after(size_t size);

  /// Each `p >= 0`, under the leading atom of `p`.
  std::unordered_map<Expr, std::vector<Polynomial>, ExprHash> by_atom_;
  std::vector<Expr> history_;
};

}  // namespace weft::ir
