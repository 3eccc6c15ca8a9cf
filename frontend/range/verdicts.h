// Decides what it takes to keep one site in range, given the points at which it is evaluated.
#pragma once

#include <vector>

#include <map>
#include <string>
#include "frontend/range/demand.h"
#include "frontend/range/reach.h"

namespace weft::frontend {

class Judge {
 public:
  Judge(const ir::Program& program, AffineModel& model) : program_(program), model_(model) {}

  /// Does nothing for a site that is in range, adds a requirement, leaves the site to be checked
  /// as the kernel runs, or throws because it is always out of range. Returns whether it did
  /// nothing.
  bool judge(const Site& site, const Domain& domain);

  Verdicts finish();

 private:
  struct Refusal {
    Set sizes;  // The sizes and scalars that the requirement refuses.
    ir::Requirement requirement;
  };

  const Set& assumptions();
  Set on_entry(const Set& set) const;
  bool require(const Site& site, const Set& failing, const Set& context, bool is_too_high);
  ir::Message explain(const Site& site, const Set& failing, bool is_too_high);
  void leave_to_run_time(const Site& site, const ir::Expr& surely_in_range);
  ir::Expr sufficient_condition(const Set& runs, const Set& fails, const Set& context);
  [[noreturn]] void refuse(const Site& site, const Set& failing);

  const ir::Program& program_;
  AffineModel& model_;
  Set assumptions_;
  std::vector<Refusal> refusals_;
  ExprMap<ir::Expr> unproven_;
};

/// What entry checks whatever the accesses are, as far as it is convex.
Set assumptions_of(const ir::Program& program, AffineModel& model);

/// The points at which each of `variables` is between `least` and `greatest`.
Set within(const Solver& solver, const std::vector<Variable>& variables, int64_t least,
           int64_t greatest);

/// Such as "N", or "H * W".
std::string describe_variable(Variable variable, const AffineModel& model);

/// Such as "i = 0, N = 1".
std::string describe_values(const std::vector<Variable>& variables,
                            std::map<Variable, int64_t> values, const AffineModel& model);

}  // namespace weft::frontend
