#include "pagerank.h"
#include "sparse_harness.h"

int main() {
  const int pages = 10000;
  const int steps = 20;
  app::Rows web = app::random_rows(pages, pages, 10, 1);
  for (std::map<int, double>& links : web) {
    for (auto& [target, weight] : links) {
      weight = 1;
    }
  }
  const app::Csr<float> links(web, pages);
  weft::Buffer<float> score({pages});

  weft::Buffer<double> expected({pages});
  std::ranges::fill(expected, 1.0 / pages);
  for (int step = 0; step < steps; ++step) {
    std::vector<double> next(pages, 0.15 / pages);
    for (int page = 0; page < pages; ++page) {
      for (const auto& [target, weight] : web[page]) {
        next[target] += 0.85 * expected(page) / static_cast<double>(web[page].size());
      }
    }
    std::ranges::copy(next, expected.begin());
  }

  const auto call = [&] { pagerank(links.view(), steps, score); };
  return app::check_and_time(
      {"pagerank of 10000 pages, 20 steps", 1e-5, steps * links.entries(), "billion links/s"}, call,
      score, expected);
}
