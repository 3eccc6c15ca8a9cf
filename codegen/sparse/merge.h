// Loops that visit the points of a support. The code is linear in the number of iterators: the body
// appears once, and asks which of them have an entry. Only a merge of two copies it for each case.
#pragma once

#include <functional>
#include <set>
#include <unordered_map>
#include <vector>

#include "codegen/sparse/support.h"
#include "ir/index/facts.h"

namespace weft::codegen {

/// The variable that holds each search's outcome, and the conditions that are known to be true.
using Found = std::unordered_map<ir::Expr, ir::Expr, ir::ExprHash>;

struct Merge {
  const ir::For& loop;  // Over coordinates. Its bounds, and those of the iterators, read no memory.
  std::vector<Iterator> iterators;
  Support support;
  std::set<size_t> followers;  // Iterators outside the support that keep up with the loop.
  const ir::Facts& facts;
};

/// Statements that run what `body` makes, with the loop's index bound, at least at each point of
/// the support, in order. Only a support of one iterator with no followers can stay parallel.
ir::Block lower_merge(const Merge& merge, const std::function<ir::Block(const Found&)>& body);

/// Whether a body is an innermost one, which is cheap to copy.
bool is_short(const ir::Block& body);

/// Whether the loop becomes one over positions.
bool runs_over_positions(const Merge& merge);

/// The positions of an iterator that the loop's range can reach.
struct Segment {
  ir::Expr begin;
  ir::Expr end;
};
Segment reachable_segment(const Merge& merge, const Iterator& iterator, ir::Block& block);

}  // namespace weft::codegen
