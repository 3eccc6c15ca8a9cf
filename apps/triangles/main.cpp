#include "sparse_harness.h"
#include "triangles.h"

int main() {
  const int vertices = 5000;
  const app::Rows graph = app::random_graph(vertices, 20, 1);
  const app::Csr<int64_t> edges(graph, vertices);
  weft::Buffer<int64_t> count;

  weft::Buffer<double> expected;
  for (int a = 0; a < vertices; ++a) {
    for (const auto& [b, first] : graph[a]) {
      for (const auto& [c, second] : graph[b]) {
        *expected.data() += c < b && b < a && graph[a].contains(c) ? 1 : 0;
      }
    }
  }

  const auto call = [&] { triangles(edges.view(), count); };
  return app::check_and_time({"triangles of 5000 vertices", 0, edges.entries(), "billion edges/s"},
                             call, count, expected);
}
