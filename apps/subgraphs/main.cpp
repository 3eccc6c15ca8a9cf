#include <array>

#include "sparse_harness.h"
#include "subgraphs.h"

namespace {

/// In the order of the kernel's outputs, by going along every path of three edges.
std::array<double, 5> count_plainly(const app::Rows& graph) {
  std::array<double, 5> counts{};
  auto& [triangles, paths, stars, cycles, cliques] = counts;
  for (int a = 0; a < std::ssize(graph); ++a) {
    stars += std::pow(graph[a].size(), 3);
    for (const auto& [b, first] : graph[a]) {
      for (const auto& [c, second] : graph[b]) {
        const bool is_triangle = c < b && b < a && graph[a].contains(c);
        triangles += is_triangle ? 1 : 0;
        for (const auto& [d, third] : graph[c]) {
          const bool is_cycle = graph[a].contains(d);
          ++paths;
          cycles += is_cycle ? 1 : 0;
          cliques += is_triangle && is_cycle && d < c && graph[b].contains(d) ? 1 : 0;
        }
      }
    }
  }
  return counts;
}

}  // namespace

int main() {
  const int vertices = 400;
  const app::Rows graph = app::random_graph(vertices, 10, 1);
  const app::Csr<int64_t> edges(graph, vertices);
  std::array<weft::Buffer<int64_t>, 5> counts;

  const auto call = [&] {
    subgraphs(edges.view(), counts[0], counts[1], counts[2], counts[3], counts[4]);
  };
  call();
  const std::array<double, 5> expected = count_plainly(graph);
  double error = 0;
  for (size_t pattern = 0; pattern < counts.size(); ++pattern) {
    error += app::relative_error(counts[pattern].data(), &expected[pattern], 1);
  }
  return app::report_and_time({"subgraphs of 400 vertices", 0, edges.entries(), "billion edges/s"},
                              call, error);
}
