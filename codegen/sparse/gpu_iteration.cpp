#include "codegen/sparse/gpu_iteration.h"

#include <optional>
#include <utility>

#include "codegen/sparse/by_position.h"
#include "ir/index/arithmetic.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// Each range costs a search of every operand, even if it is empty. The first is about as many
/// threads as a GPU runs at once.
constexpr int64_t outermost_ranges = int64_t{1} << 18;
constexpr int64_t inner_ranges = int64_t{1} << 10;

bool has_thread_lanes(For& loop) {
  const For* lanes = lane_loop_of(loop);
  return lanes != nullptr && lanes->gpu.is_within_block();
}

}  // namespace

bool is_shared_on_gpu(For& loop) {
  return loop.kind == LoopKind::Parallel || has_thread_lanes(loop);
}

bool can_share_entries(const Merge& merge) {
  return runs_over_positions(merge) &&
         (merge.loop.entries == 0 || merge.iterators[merge.support.iterator].block == 1);
}

For in_ranges_on_gpu(For loop, bool is_outermost) {
  std::optional<For> lanes = has_thread_lanes(loop) ? take_lane_loop(loop) : std::nullopt;
  const int64_t width = lanes ? lanes->limit : 1;
  const int64_t most_groups = loop.kind != LoopKind::Parallel
                                  ? 1
                                  : (is_outermost ? outermost_ranges : inner_ranges) / width;
  const Expr extent = maximum(loop.end - loop.begin, index_constant(0));
  const Expr length = ceil_divide(extent, most_groups * width);

  For groups{Symbol(loop.index.name() + "_range", Scalar::Index), index_constant(0),
             minimum(ceil_divide(extent, width), index_constant(most_groups)), loop.kind};
  groups.gpu = std::exchange(loop.gpu, {});
  const Expr range = var(groups.index) * width + (lanes ? var(lanes->index) : index_constant(0));
  const Expr first = loop.begin + range * length;
  loop.end = minimum(loop.end, first + length);
  loop.begin = first;
  loop.kind = LoopKind::Serial;
  loop.entries = 0;
  groups.body.push_back({std::move(loop)});
  if (lanes) {
    lanes->end = index_constant(width);
    lanes->body = std::move(groups.body);
    groups.body = {{std::move(*lanes)}};
  }
  return groups;
}

}  // namespace weft::codegen
