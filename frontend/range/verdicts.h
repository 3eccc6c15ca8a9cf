// Decides what it takes to keep one site in range, given the points at which it is evaluated.
#pragma once

#include <vector>

#include "frontend/range/affine_model.h"
#include "frontend/range/demand.h"

namespace weft::frontend {

/// Values of the indices, sizes and scalars at which something is evaluated.
struct Domain {
  Set points;
  bool is_exact = true;  // Otherwise a superset, as it also is if it has an opaque variable.
};

class Judge {
 public:
  Judge(const ir::Program& program, AffineModel& model) : program_(program), model_(model) {}

  /// Does nothing for a site that is in range, adds a requirement, leaves the site to be checked
  /// as the kernel runs, or throws because it is always out of range.
  void judge(const Site& site, const Domain& domain);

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

}  // namespace weft::frontend
