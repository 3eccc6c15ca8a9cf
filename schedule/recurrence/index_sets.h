// Index expressions and conditions as affine functions and integer sets. What is not affine
// becomes a variable of its own, so every set holds at least the points that it stands for.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "ir/limits.h"
#include "ir/sets/integer_sets.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// The parts that an element can play in a set. Each has its own variables for the subscripts.
enum class Part : uint8_t { Reader, Source, Overwriter };

inline ir::Variable subscript_of(Part part, size_t dimension) {
  return static_cast<size_t>(part) * ir::max_rank + dimension;
}

/// One evaluation of some expressions: the values of its indices, and of what is not affine.
struct Scope {
  /// `dividend = quotient * divisor + remainder`, for a divisor that is no constant.
  struct Division {
    ir::Affine dividend;
    ir::Affine divisor;
    ir::Affine quotient;
    ir::Affine remainder;
  };

  std::map<ir::Symbol, ir::Affine> indices;
  std::unordered_map<ir::Expr, ir::Affine, ir::ExprHash> values;
  std::unordered_map<ir::Expr, Division, ir::ExprHash> divisions;
};

class IndexSets {
 public:
  explicit IndexSets(const Pipeline& pipeline);

  /// A variable that the scope does not know is a size or a scalar.
  ir::Affine value(const ir::Expr& expr, Scope& scope);
  ir::Set where(const ir::Expr& condition, bool truth, Scope& scope);
  /// Those of `points` where the condition has that value, or more if they would be too intricate.
  ir::Set under(const ir::Set& points, const ir::Expr& condition, bool truth, Scope& scope);
  ir::Set non_negative(const ir::Expr& value, Scope& scope);
  ir::Set within(const ir::Affine& value, const ir::Interval& range, Scope& scope);
  /// The elements of a box, in the variables of `part`.
  ir::Set elements(const Box& box, Part part);

  /// Gives the index a new variable, and says where that lies.
  ir::Set bind(const ir::Binder& binder, Scope& scope);
  /// What two evaluations of the same divisions have in common: both keep the order of numbers.
  ir::Set agreement(const Scope& first, const Scope& second) const;

  /// What the checks on entry establish.
  const ir::Set& context() const { return context_; }
  /// Whether the variable is a subscript, or the same throughout a call.
  bool is_lasting(ir::Variable variable) const;
  /// The sizes and scalars that have a variable.
  std::map<ir::Variable, ir::Symbol> named_parameters() const;

  ir::Affine subscript(Part part, size_t dimension) const;
  ir::Affine constant(int64_t value) const { return solver_.constant(value); }
  ir::Affine fresh() { return solver_.variable(next_++); }
  ir::Solver& solver() { return solver_; }

 private:
  struct KnownBox {
    Box box;
    Part part;
    ir::Set elements;
  };

  ir::Affine translate(const ir::Expr& expr, Scope& scope);
  ir::Affine product(const ir::Expr& expr, Scope& scope);
  ir::Affine division(const ir::Expr& expr, Scope& scope);
  ir::Affine unknown(const ir::Expr& expr, const Scope& scope);
  ir::Set comparison(const ir::Expr& condition, bool truth, Scope& scope);
  ir::Expr without_saturation(const ir::Expr& expr) const;
  void find_context(const ir::Program& program);

  ir::Solver solver_;
  ir::Variable next_ = subscript_of(Part::Overwriter, ir::max_rank);
  std::unordered_map<ir::Expr, ir::Variable, ir::ExprHash> parameters_;
  std::set<ir::Variable> uniform_;
  std::set<ir::Symbol> bounded_;  // Variables that are used as an Index, and so cannot be huge.
  ir::Set context_;
  std::vector<KnownBox> boxes_;
};

}  // namespace weft::schedule
