// Where an expression over sparse tensors can differ from a constant.
//
// This is found by putting fill values in for absent entries. An operation that is not known to
// annihilate gets the union of its operands' supports, which is slow at worst.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <unordered_map>

#include "schedule/stage.h"

namespace weft::schedule {

/// `value` equals `fill` wherever `support` is false.
struct Sparsity {
  ir::Expr value;    // With each product that an absent zero decides made conditional.
  ir::Expr support;  // `and` and `or` over Stored and other conditions. True for dense values.
  ir::Expr fill;     // A constant; empty for dense values.
};

/// Takes expressions in index form. A Stored whose `integer` is `n > 0` asks only whether the
/// first `n` levels of the tensor hold something for those subscripts.
class SparsityAnalysis {
 public:
  explicit SparsityAnalysis(const ir::Program& program) : program_(program) {}

  Sparsity of(const ir::Expr& expr);

  /// A condition that holds wherever the bool `condition` is `truth`, and shows what it stores.
  ir::Expr where(const ir::Expr& condition, bool truth = true);

  /// Says what is known of a variable, or of a dense temporary over its indices.
  void declare(const ir::Expr& variable, Sparsity known) { done_[variable] = std::move(known); }
  void declare(const Stage& definition, const Sparsity& known);

  /// How to reduce over the stored entries alone.
  struct Skipping {
    ir::Expr where;  // Only these points are combined.
    /// The whole reduction, given the outcome for those points. Empty if that is the same.
    std::function<ir::Expr(const ir::Expr&)> completed;
  };
  Skipping skipping(ir::Reducer reducer, const std::vector<ir::Binder>& binders,
                    const Sparsity& body, bool may_reassociate) const;

  /// A condition over what is outside `binders` that holds if `support` does for any point of them.
  ir::Expr for_some(const std::vector<ir::Binder>& binders, const ir::Expr& support) const;

 private:
  struct Known {
    std::vector<ir::Binder> indices;
    Sparsity sparsity;
  };

  /// Where a float is an absent infinity, of each sign.
  struct Infinities {
    ir::Expr positive;
    ir::Expr negative;
  };

  Sparsity analyze(const ir::Expr& expr);
  Sparsity of_access(const ir::Expr& access);
  Sparsity of_choice(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b,
                     const ir::Expr& whole);
  Sparsity of_operation(const ir::Expr& expr);
  ir::Expr spread_over_choice(const ir::Expr& expr);
  Infinities infinities_of(const ir::Expr& expr);
  ir::Expr decided_by_either_sign(const ir::Expr& sum, const ir::Expr& value);
  Sparsity of_reduction(const ir::Expr& expr);

  const ir::Program& program_;
  std::map<ir::Symbol, Known> temporaries_;
  std::unordered_map<ir::Expr, Infinities, ir::ExprHash> mixed_sums_;
  std::unordered_map<ir::Expr, Sparsity, ir::ExprHash> done_;
};

/// What is left of a support when only some things are known: a weaker condition, made of Stored
/// alone, each cut to the levels whose subscripts are known. `is_known` is also asked about an
/// access with no subscripts, to tell whether the tensor is there to be read.
ir::Expr stored_part(const ir::Program& program, const ir::Expr& support,
                     const std::function<bool(const ir::Expr&)>& is_known);

/// A reduction of `term` over new indices with the ranges of `binders`; `term` if there are none.
ir::Expr reduction_over_copies(ir::Reducer reducer, std::span<const ir::Binder> binders,
                               const ir::Expr& term);

/// Whether `fill op x` is `fill` for every `x`, by arithmetic or by the rule for absent entries.
bool annihilates(ir::Op op, const ir::Expr& fill);

/// The operation of `node` on constants. One with a single operand has it as both.
ir::Expr folded(const ir::Expr& node, const ir::Expr& first, const ir::Expr& last);

/// The constant that `expr` is where the sparse inputs in it are absent. Empty if it reads none, or
/// depends on anything else.
ir::Expr value_where_absent(const ir::Program& program, const ir::Expr& expr);

/// A Select that is `zero` if `condition` holds, and else `value`. Its support is that of `value`:
/// the condition is to hold wherever `value` has no terms, but also holds where they cancel.
ir::Expr unless(const ir::Expr& condition, const ir::Expr& zero, const ir::Expr& value);

/// Whether combining with `fill` changes nothing.
bool is_identity(ir::Op combine, const ir::Expr& fill);

/// Whether two constants are the same number, or both NaN.
bool is_same_fill(const ir::Expr& a, const ir::Expr& b);

}  // namespace weft::schedule
