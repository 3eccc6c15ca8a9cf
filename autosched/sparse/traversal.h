// A stage as the physical planner sees it: its loops, what it reads, and which of its points the
// sparse operands leave. None of this depends on the order of the loops or on any format.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "autosched/statistics/cardinalities.h"

namespace weft::autosched {

/// A set of the clauses of one traversal, with a bit for each.
using Clauses = uint64_t;

constexpr uint64_t bit(size_t position) {
  return uint64_t{1} << position;
}

class Traversal {
 public:
  /// One of the stage's loops. Loop `a` is `bit(a)` in a set of indices.
  struct Axis {
    std::string name;
    double extent = 1;
    bool is_certain = false;  // The extent is no guess.
    bool reduces = false;
    Indices outside = 0;  // The loops that have to stay around it.
    Indices steered = 0;  // Those that its range depends on.
  };

  struct Operand {
    ir::Expr access;
    ir::Symbol tensor;  // The original, if the plain order reads a transposed copy.
    Statistics statistics;
    std::vector<Indices> subscripts;  // The loops that each uses.
    Indices plain = 0;                // The loops that move some subscript in steps of 1.
    Indices used = 0;
    bool is_mask = false;  // It only says where the stage is needed.
    bool is_read_by_terms = false;
    bool is_read_at_the_end = false;  // Once the reduction is done, if there is one.
  };

  /// Only points that satisfy every clause matter. A clause holds where, for one of its
  /// alternatives, all of those operands have an entry.
  struct Clause {
    std::vector<std::vector<size_t>> alternatives;
    Join join;
    bool is_for_elements = false;  // It rules out elements, and not just their terms.
  };

  /// The stage's loops have not been split or fused.
  Traversal(const Model& model, const Cardinalities& cardinalities, const schedule::Stage& stage);

  /// The values of the loops `bound` under which those clauses can hold.
  double points(Clauses holding, Indices bound) const;
  /// The values of the loops `kept` for which they do hold somewhere.
  double entries(Clauses holding, Indices kept) const;
  double volume(Indices loops) const { return space_.volume(loops); }

  const schedule::Stage& stage;
  std::vector<Axis> axes;
  std::vector<Operand> operands;
  std::vector<Clause> clauses;
  Operand result;
  Indices elements = 0;    // The loops that do not reduce.
  double term_cycles = 0;  // Of the arithmetic at one point, not counting its loads.
  int value_bytes = 0;     // Of what that gives.

 private:
  void add_axes(const Model& model);
  Operand operand_for(const Model& model, const Cardinalities& cardinalities,
                      const ir::Expr& access) const;
  void add_operands(const Model& model, const Cardinalities& cardinalities,
                    const std::vector<ir::Expr>& conditions);
  void add_clauses(const Model& model, const Cardinalities& cardinalities,
                   const std::vector<ir::Expr>& conditions);
  std::vector<std::vector<size_t>> alternatives_of(const ir::Expr& condition) const;
  Join join_of(Clauses holding) const;

  Space space_;
  std::vector<size_t> by_size_;  // The clauses, those with the fewest entries first.
  mutable std::map<std::pair<Clauses, Indices>, double> points_;
  mutable std::map<std::pair<Clauses, Indices>, double> entries_;
};

/// The parts of a condition that all have to hold.
std::vector<ir::Expr> conjuncts_of(const ir::Expr& condition);

}  // namespace weft::autosched
