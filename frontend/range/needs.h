// What the results of a program make it evaluate, and where that could go out of range.
#pragma once

#include <map>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <span>
#include "ir/program.h"

namespace weft::frontend {

using ExprSet = std::unordered_set<ir::Expr, ir::ExprHash>;
template <typename Value>
using ExprMap = std::unordered_map<ir::Expr, Value, ir::ExprHash>;

/// A definition or an update, as the expressions that it evaluates at each of its points.
struct Evaluation {
  ir::Symbol tensor;
  /// Outermost first, from those of the enclosing blocks on. A function's have no bounds.
  std::vector<ir::Binder> binders;
  ir::Expr where;                // May be empty.
  std::vector<ir::Expr> values;  // An update's target, as an Access, comes before its value.
  bool is_on_demand = false;     // Only the points that are read are needed, not all.
  bool is_recurrent = false;
  ir::Location location;
};

using Recurrence = std::span<const Evaluation>;

/// One subscript that has to be in range. A view that repeats its source has to find an element
/// there, so its subscript counts as 0.
struct Site {
  ir::Expr access;
  size_t dimension = 0;
  ir::Expr subscript;
  ir::Expr extent;
  bool is_padding = false;

  /// Sites with equal conditions are treated as one.
  ir::Expr condition() const { return ir::make(ir::Op::InRange, {subscript, extent}); }
};

class Needs {
 public:
  explicit Needs(const ir::Program& program);

  /// Those that a result depends on, in the program's order, except that in a recurrence the
  /// functions come first. So every function comes before its readers.
  const std::vector<Evaluation>& evaluations() const { return evaluations_; }

  /// The parts of `evaluations()` that are recurrences.
  const std::vector<Recurrence>& recurrences() const { return recurrences_; }

  /// The recurrence of which `evaluation` is the last member. Empty if there is none.
  Recurrence recurrence_ending_at(const Evaluation& evaluation) const;
  /// The recurrence that defines `tensor`. Empty if there is none.
  Recurrence recurrence_of(const ir::Symbol& tensor) const;

  bool is_needed(const ir::Symbol& tensor) const { return needed_.contains(tensor); }

  /// The definition of a function, or of a `let` tensor with no update. Null for any other tensor.
  const Evaluation* on_demand(const ir::Symbol& tensor) const;

  /// The definition of a function, whose indices take their values from its readers. Else null.
  const Evaluation* function(const ir::Symbol& tensor) const;

  /// Whether `evaluation` defines an output or a `let` tensor in a recurrence. Such a tensor is
  /// stored, and has readers that come before it.
  bool is_declared_member(const Evaluation& evaluation) const {
    return evaluation.is_recurrent && function(evaluation.tensor) == nullptr;
  }

  std::vector<Site> sites(const ir::Expr& access) const;

  /// For an access to a view that leads to a recurrence or to something evaluated on demand, the
  /// same in terms of the source and the padding. Empty for anything else.
  ir::Expr unfolded(const ir::Expr& expr) const;

  /// The nodes of `evaluation`, unfolded ones included, each once and before its operands.
  const std::vector<ir::Expr>& nodes(const Evaluation& evaluation) const;

 private:
  void find_needed(const std::vector<Evaluation>& all);
  void gather_recurrences();
  void list_nodes(const ir::Expr& expr, std::unordered_set<const ir::ExprNode*>& seen,
                  std::vector<ir::Expr>& nodes);
  void unfold(const ir::Expr& access);

  const ir::Program& program_;
  std::vector<Evaluation> evaluations_;
  std::vector<std::vector<ir::Expr>> nodes_;
  std::set<ir::Symbol> needed_;
  std::map<ir::Symbol, Recurrence> recurrent_;
  std::vector<Recurrence> recurrences_;
  std::map<ir::Symbol, size_t> on_demand_;
  std::unordered_map<const ir::ExprNode*, ir::Expr> unfolded_;
};

/// The bounds, the `where` and the values.
std::vector<ir::Expr> roots(const Evaluation& evaluation);

std::vector<ir::Binder> binders_of(const ir::Definition& definition, const ir::Tensor& tensor);

ir::Expr target_of(const ir::Update& update);

/// "subscript 0 of `x[i + 1, j]`", or what takes its place for a view.
std::string describe(const Site& site);

}  // namespace weft::frontend
