// Graphs whose nodes are the integer points of several spaces, such as the elements of tensors.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "ir/sets/integer_sets.h"

namespace weft::ir {

/// For two numbered spaces, the pairs of their points that an edge joins.
using Edges = std::map<std::pair<size_t, size_t>, Set>;

/// The variables that stand for the coordinates of an edge's ends, as many as the highest rank.
/// Any other variable of an edge is a parameter.
struct Coordinates {
  std::vector<Variable> from;
  std::vector<Variable> to;
  std::vector<Variable> between;  // Spare ones, for `followed_by`.
};

/// Leaves out what is surely empty.
void add_edges(Edges& edges, size_t from, size_t to, const Set& pairs);

/// The paths made of one of `first` and then one of `second`.
Edges followed_by(const Edges& first, const Edges& second, const Coordinates& coordinates);

struct Paths {
  Edges edges;
  bool is_known = false;
  bool is_exact = false;  // Otherwise a superset.
};

/// The paths of one or more `edges`. `ranks` has the number of dimensions of each space.
Paths transitive_closure(const Edges& edges, const std::vector<size_t>& ranks,
                         const Coordinates& coordinates);

}  // namespace weft::ir
