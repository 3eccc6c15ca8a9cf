#include <array>
#include <queue>

#include "bfs.h"
#include "sparse_harness.h"

namespace {

constexpr int vertices = 30000;
constexpr int32_t source = 1;

weft::SparseView<bool, 1> just_the_source() {
  static constexpr bool value = true;
  weft_sparse vector{.dtype = weft::dtype_of<bool>(),
                     .index_bits = 32,
                     .ndim = 1,
                     .level_count = 1,
                     .shape = {vertices},
                     .values = &value};
  vector.levels[0] = {.kind = WEFT_COMPRESSED, .count = 1, .coordinates = &source};
  return weft::SparseView<bool, 1>(vector);
}

/// The source has level 1, and a vertex that it cannot reach has 0.
weft::Buffer<double> levels_by_queue(const app::Rows& graph) {
  weft::Buffer<double> levels({vertices});
  levels(source) = 1;
  for (std::queue<int> waiting({source}); !waiting.empty(); waiting.pop()) {
    for (const auto& [next, weight] : graph[waiting.front()]) {
      if (levels(next) == 0) {
        levels(next) = levels(waiting.front()) + 1;
        waiting.push(next);
      }
    }
  }
  return levels;
}

}  // namespace

int main() {
  const app::Rows graph = app::random_graph(vertices, 6, 1);
  const app::Csr<uint8_t> pattern(graph, vertices);
  const auto edges =
      weft::csr_view(vertices, vertices, std::ssize(pattern.values), pattern.starts.data(),
                     pattern.columns.data(), reinterpret_cast<const bool*>(pattern.values.data()));
  const bfs_prepared step(edges);
  weft::Buffer<int32_t> levels({vertices});
  weft::Buffer<bool> seen({vertices});

  const auto search = [&] {
    std::ranges::fill(levels, 0);
    std::ranges::fill(seen, false);
    std::array<weft::SparseBuffer<bool, 1>, 2> frontiers;
    weft::SparseView<bool, 1> frontier = just_the_source();
    for (int level = 1; frontier.count(0) > 0; ++level) {
      for (int64_t entry = 0; entry < frontier.count(0); ++entry) {
        if (frontier.values()[entry]) {
          seen(frontier.coordinates(0)[entry]) = true;
          levels(frontier.coordinates(0)[entry]) = level;
        }
      }
      step(frontier, seen, frontiers[level % 2]);
      frontier = frontiers[level % 2];
    }
  };
  return app::check_and_time({"bfs of 30000 vertices", 0, pattern.entries(), "billion edges/s"},
                             search, levels, levels_by_queue(graph));
}
