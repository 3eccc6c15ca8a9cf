// The strongly connected components of a graph: the sets of nodes that depend on each other.
#pragma once

#include <cstddef>
#include <vector>

namespace weft::ir {

/// For each node, the nodes that it needs.
using Graph = std::vector<std::vector<size_t>>;

/// Each component comes after those that it needs, and otherwise as early as its first node allows.
/// Its nodes are in ascending order.
std::vector<std::vector<size_t>> components_of(const Graph& graph);

/// Whether `component` has several nodes, or one that needs itself.
bool is_cycle(const Graph& graph, const std::vector<size_t>& component);

}  // namespace weft::ir
