// Which elements a stage reads, and under what conditions. Stages are in index form.
#pragma once

#include <set>
#include <vector>

#include "ir/index/polynomial.h"
#include "schedule/stage.h"

namespace weft::schedule {

struct Read {
  ir::Expr access;
  std::vector<ir::Binder> binders;     // Of the reductions around it, except the stage's own.
  std::vector<ir::Polynomial> guards;  // Each is at least 0 wherever the access is evaluated.
  ir::Expr condition;                  // What is stored wherever it is evaluated.
};

std::vector<Read> reads_of(const Stage& stage);

/// Works on stages in either form.
std::set<ir::Symbol> tensors_read(const Stage& stage);

/// The accesses that are made whenever `expr` is evaluated.
std::vector<ir::Expr> certain_accesses(const ir::Expr& expr);

}  // namespace weft::schedule
