// The host's part of a breadth-first search.
#include <weft/runtime.h>
#include <weft/sparse.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

using Step = int(const void* state, const weft_sparse* frontier, const weft_tensor* seen,
                 weft_sparse* next);

/// Marks in `seen` each vertex that can be reached from `first`. Gives the status of a failed step.
extern "C" int search_breadth_first(Step* step, const void* state, const weft_sparse* first,
                                    const weft_tensor* seen) {
  auto* flags = static_cast<bool*>(seen->data);
  std::fill_n(flags, seen->shape[0], false);
  std::array<weft_sparse, 2> frontiers{};
  int status = 0;
  const weft_sparse* frontier = first;
  for (size_t turn = 0; status == 0 && frontier->levels[0].count > 0; turn = 1 - turn) {
    const auto& level = frontier->levels[0];
    for (const int32_t vertex :
         std::span(static_cast<const int32_t*>(level.coordinates), level.count)) {
      flags[vertex] = true;
    }
    status = step(state, frontier, seen, &frontiers[turn]);
    frontier = &frontiers[turn];
  }
  for (weft_sparse& one : frontiers) {
    weft_sparse_release(&one);
  }
  return status;
}
