#include "ir/components.h"

#include <algorithm>
#include <utility>

namespace weft::ir {

// Tarjan's algorithm, with a stack of its own, as a chain may be longer than the call stack.
std::vector<std::vector<size_t>> components_of(const Graph& graph) {
  constexpr size_t unseen = 0;
  const size_t finished = graph.size() + 1;
  std::vector<size_t> depth(graph.size(), unseen);  // In `open`, from 1.
  std::vector<size_t> reach(graph.size());          // The least depth that it leads back to.
  std::vector<size_t> open;
  std::vector<std::pair<size_t, size_t>> path;  // Nodes, and how many of their needs are done.
  std::vector<std::vector<size_t>> components;

  const auto enter = [&](size_t node) {
    open.push_back(node);
    depth[node] = reach[node] = open.size();
    path.emplace_back(node, 0);
  };
  const auto close = [&](size_t node) {
    const auto first = open.begin() + static_cast<std::ptrdiff_t>(depth[node]) - 1;
    std::vector<size_t>& component = components.emplace_back(first, open.end());
    open.erase(first, open.end());
    for (const size_t member : component) {
      depth[member] = reach[member] = finished;
    }
    std::ranges::sort(component);
  };

  for (size_t root = 0; root < graph.size(); ++root) {
    if (depth[root] == unseen) {
      enter(root);
    }
    while (!path.empty()) {
      auto& [node, done] = path.back();
      if (done == graph[node].size()) {
        if (reach[node] == depth[node]) {
          close(node);
        }
        path.pop_back();
      } else if (const size_t need = graph[node][done]; depth[need] == unseen) {
        enter(need);
      } else {
        reach[node] = std::min(reach[node], reach[need]);
        ++done;
      }
    }
  }
  return components;
}

bool is_cycle(const Graph& graph, const std::vector<size_t>& component) {
  return component.size() > 1 || std::ranges::count(graph[component[0]], component[0]) > 0;
}

}  // namespace weft::ir
