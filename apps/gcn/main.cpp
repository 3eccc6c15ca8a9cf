#include "gcn.h"
#include "sparse_harness.h"

int main() {
  const int vertices = 4000;
  const int features = 50;
  const int outputs = 19;
  const app::Rows graph = app::random_rows(vertices, vertices, 10, 1);
  const app::Csr<float> a(graph, vertices);
  const auto x = app::random_buffer<float>({vertices, features}, -1, 1, 2);
  const auto w = app::random_buffer<float>({features, outputs}, -1, 1, 3);
  weft::Buffer<float> y({vertices, outputs});

  weft::Buffer<double> expected({vertices, outputs});
  for (int i = 0; i < vertices; ++i) {
    for (int g = 0; g < outputs; ++g) {
      double total = 0;
      for (const auto& [j, weight] : graph[i]) {
        for (int f = 0; f < features; ++f) {
          total += weight * x(j, f) * w(f, g);
        }
      }
      expected(i, g) = std::max(total, 0.0);
    }
  }

  const auto call = [&] { gcn(a.view(), x, w, y); };
  return app::check_and_time({"gcn 4000 x 50 x 19", 1e-5, a.entries(), "billion edges/s"}, call, y,
                             expected);
}
