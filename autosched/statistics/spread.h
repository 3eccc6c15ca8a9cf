// Carries statistics through an expression, as `schedule/sparsity.h` carries supports.
#pragma once

#include <functional>
#include <unordered_map>

#include <vector>
#include "autosched/statistics/join.h"

namespace weft::autosched {

/// A value is `fill` outside `join`.
struct Spread {
  ir::Expr fill;  // Empty for a dense value.
  Join join;      // Empty for a dense value, and for a constant.

  bool is_sparse() const { return !join.empty(); }
};

/// What is known of a tensor that is mostly one value.
struct SparseTensor {
  Statistics statistics;
  ir::Expr fill;
  /// If its entries are about those of a mask: that, over `indices`. A reader often has the same
  /// mask, which must not count twice.
  ir::Expr mask = {};
  std::vector<ir::Symbol> indices = {};
};

/// Takes expressions in the form of a program or in index form.
class SpreadEstimator {
 public:
  /// Gives null for a dense tensor.
  using Lookup = std::function<const SparseTensor*(const ir::Symbol&)>;

  /// `space` has the free indices of what will be asked about, and gets those of reductions.
  SpreadEstimator(const ir::Program& program, Space& space, Lookup lookup)
      : program_(program), space_(space), lookup_(std::move(lookup)) {}

  const Spread& of(const ir::Expr& expr);

  /// Holds wherever `condition` does.
  Join where(const ir::Expr& condition);

 private:
  Spread estimate(const ir::Expr& expr);
  Spread of_access(const ir::Expr& access);
  Spread of_stored(const ir::Expr& stored);
  Spread of_choice(const ir::Expr& condition, const ir::Expr& a, const ir::Expr& b);
  Spread of_operation(const ir::Expr& expr);
  Spread of_reduction(const ir::Expr& expr);

  const ir::Program& program_;
  Space& space_;
  Lookup lookup_;
  std::unordered_map<ir::Expr, Spread, ir::ExprHash> done_;
};

}  // namespace weft::autosched
