#include "codegen/lower/thread_reduction.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>
#include <utility>

#include "codegen/lower/gpu_calls.h"
#include "codegen/sparse/runtime_calls.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/target.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr int warp = Gpu::warp_lanes;

/// The threads `stride` apart within an aligned run of `span`.
struct Group {
  int stride = 1;
  int span = 1;
};

bool is_power_of_two(int value) {
  return std::has_single_bit(static_cast<unsigned>(value));
}

Expr modulo(const Expr& value, int divisor) {
  return make(Op::Mod, {value, index_constant(divisor)});
}

class GroupCombiner {
 public:
  GroupCombiner(const Combiner& combiner, const State& variables, const schedule::Level& outermost,
                const schedule::Stage& stage)
      : combiner_(combiner),
        variables_(variables),
        threads_(outermost.requests.gpu.stride * static_cast<int>(outermost.limit)),
        wraps_(outermost.requests.gpu.wraps),
        stage_(stage) {}

  Block combine(const Group& group) const {
    const bool fits_warps = is_power_of_two(group.stride) && group.stride < warp &&
                            (group.span % warp == 0 || warp % group.span == 0);
    Block block = fits_warps ? butterfly(group) : Block();
    const int part_stride = fits_warps ? warp : group.stride;
    if (!fits_warps || group.span > warp) {
      append(block, exchange(group, part_stride));
    }
    return block;
  }

 private:
  Block butterfly(const Group& group) const {
    Block block;
    for (int distance = std::min(group.span, warp) / 2; distance >= group.stride; distance /= 2) {
      State others;
      for (const Expr& own : variables_) {
        const Expr other =
            call(own.type(), fmt::format("weft::shuffle_xor<{}>", cuda_type(own.type())),
                 {group_mask(group.span), own, int32(distance)});
        // Every lane must shuffle, so it cannot stand where `&&` or a choice might skip it.
        const bool is_eager = combiner_.op() && !own.type().is_bool();
        others.push_back(is_eager ? other : named("other", other, block));
      }
      append(block, combiner_.accumulate(variables_, others));
    }
    return block;
  }

  /// Threads `part_stride` apart publish their results, and then each combines those of its group.
  Block exchange(const Group& group, int part_stride) const {
    const int parts = group.span / part_stride;
    const auto slot = [&](const Expr& thread, const Expr& part) {
      return (floor_divide(thread, group.span) * parts + part) * group.stride +
             modulo(thread, group.stride);
    };
    Block block;
    For writers{Symbol("writer", Scalar::Index), index_constant(0), index_constant(threads_),
                LoopKind::Parallel};
    writers.limit = threads_;
    writers.gpu = {GpuUnit::Threads, 1, wraps_};
    const Expr writer = var(writers.index);
    std::vector<Symbol> buffers;
    Block stores;
    for (const Expr& own : variables_) {
      buffers.emplace_back(stage_.tensor.name() + "_parts", own.type());
      block.push_back({Allocate{.buffer = buffers.back(),
                                .extents = {index_constant(threads_ / part_stride * group.stride)},
                                .memory = MemoryKind::Shared,
                                .location = stage_.location}});
      stores.push_back(
          {Store{buffers.back(), slot(writer, modulo(floor_divide(writer, part_stride), parts)),
                 named(own.symbol().name(), own, block)}});
    }
    writers.body =
        guarded(less(modulo(writer, part_stride), index_constant(group.stride)), std::move(stores));
    block.push_back({std::move(writers)});

    const Expr first =
        named("first_part", slot(modulo(thread_number(), threads_), index_constant(0)), block);
    For rest{Symbol("part", Scalar::Index), index_constant(1), index_constant(parts),
             parts <= warp ? LoopKind::Unrolled : LoopKind::Serial};
    rest.limit = parts <= warp ? parts : 0;
    State others;
    for (size_t i = 0; i < buffers.size(); ++i) {
      block.push_back({Assign{variables_[i].symbol(), load(buffers[i], first)}});
      others.push_back(load(buffers[i], first + var(rest.index) * group.stride));
    }
    rest.body = combiner_.accumulate(variables_, others);
    block.push_back({std::move(rest)});
    return block;
  }

  const Combiner& combiner_;
  const State& variables_;
  int threads_;
  bool wraps_;
  const schedule::Stage& stage_;
};

}  // namespace

Block combine_across_threads(const Combiner& combiner, const State& variables,
                             std::span<const schedule::Level> levels,
                             const schedule::Stage& stage) {
  std::vector<Group> groups;
  const schedule::Level* outermost = nullptr;
  for (const schedule::Level& level : std::views::reverse(levels)) {
    if (!level.is_within_block()) {
      continue;
    }
    outermost = &level;
    const int stride = level.requests.gpu.stride;
    if (level.reduces && (groups.empty() || groups.back().span != stride)) {
      groups.push_back({stride, stride});
    }
    if (level.reduces) {
      groups.back().span *= static_cast<int>(level.limit);
    }
  }
  Block block;
  for (const Group& group : groups) {
    append(block, GroupCombiner(combiner, variables, *outermost, stage).combine(group));
  }
  return block;
}

}  // namespace weft::codegen
