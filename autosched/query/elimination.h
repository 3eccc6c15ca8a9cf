// Searches the orders in which the indices of one contraction can be reduced, and which of them to
// reduce in one nest.
//
// What is left once a connected set of indices is gone does not depend on how they went, so the
// best plans of each such set are found once. With many indices, greedy orders say which sets to
// try.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "autosched/query/survey.h"

namespace weft::autosched {

/// A step of a plan, with those whose results it reads.
struct Factoring {
  std::vector<std::string> indices;  // All that it and the inner steps reduce over.
  std::vector<std::string> own;      // Those that are left to its own loops.
  std::vector<Factoring> inner;
  std::string formula;  // For people.
  ir::Expr form;        // Equal for inner steps that compute the same.
  double cost = 0;      // Without the inner steps.
  double entries = 0;
};

/// Where a reduction stands.
struct Context {
  const ir::Definition& definition;
  ir::Expr mask;   // It is needed only where this holds.
  bool is_stored;  // Whether its result is a temporary, which another plan may do without.
};

/// The first is the plan with a single step, and the others are the best, cheapest first. Adds the
/// number of steps that it has costed to `effort`.
std::vector<Factoring> factorings(Survey& survey, const Context& context, const ir::Expr& reduction,
                                  int64_t& effort);

}  // namespace weft::autosched
