#include "schedule/gpu_loops.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include <utility>
#include "schedule/tensor_cores.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int max_block_loops = 3;

std::string_view plural(GpuUnit unit) {
  if (unit == GpuUnit::Blocks) {
    return "blocks";
  }
  return unit == GpuUnit::Threads ? "threads" : "lanes";
}

[[noreturn]] void refuse_loop(const Stage& stage, const Loop& loop, const std::string& reason,
                              const std::string& remedy) {
  throw Error(loop.location,
              fmt::format("cannot spread loop `{}` of {} over {}: {}", loop.variable.name(),
                          describe(stage), plural(loop.unit), reason),
              remedy);
}

/// `outer` is a GPU loop around `inner`, in the same stage or not.
void check_nesting(const Stage& stage, const Loop& inner, const Loop& outer, bool is_own) {
  const bool repeats = is_own && inner.unit != GpuUnit::Lanes;
  const bool mixes_lanes = outer.unit == GpuUnit::Lanes && inner.unit == GpuUnit::Fragment;
  if ((outer.unit < inner.unit && !mixes_lanes) || (outer.unit == inner.unit && repeats)) {
    return;
  }
  refuse_loop(stage, inner,
              fmt::format("it is inside `{}`, which is spread over {}", outer.variable.name(),
                          plural(outer.unit)),
              is_own ? "`reorder` the loops as blocks, then threads, then one loop over lanes"
                     : "a stage inside block loops may use threads, and one inside thread loops "
                       "may use `gpu_lanes`");
}

void check_block_loops(const Stage& stage) {
  const Loop* previous = nullptr;
  int count = 0;
  for (const Loop& loop : stage.loops) {
    if (loop.unit != GpuUnit::Blocks) {
      continue;
    }
    if (++count > max_block_loops) {
      refuse_loop(stage, loop, "a grid has three dimensions", "`fuse` two of the loops");
    }
    if (previous != nullptr && previous + 1 != &loop) {
      refuse_loop(stage, loop,
                  fmt::format("`{}` stands between it and `{}`", (previous + 1)->variable.name(),
                              previous->variable.name()),
                  "`reorder` the loops so that those over blocks are adjacent");
    }
    // The totals are cleared just outside the first reduction loop, which takes a launch.
    if (previous != nullptr && stage.reduction && loop.reduces && !previous->reduces) {
      refuse_loop(stage, loop, "the blocks could not wait for the totals to be cleared",
                  fmt::format("`reorder` it outside `{}`", previous->variable.name()));
    }
    previous = &loop;
  }
}

/// Blocks do not wait for each other, so nothing can run between two of their loops.
bool is_inside_grid(const Site& site) {
  const std::vector<Loop>& loops = site.stage->loops;
  return std::cmp_less(site.level + 1, loops.size()) && loops[site.level].unit == GpuUnit::Blocks &&
         loops[site.level + 1].unit == GpuUnit::Blocks;
}

void check_site(const Site& site, const Location& location, std::string_view what) {
  if (site.stage == nullptr || site.level < 0) {
    return;
  }
  const std::vector<Loop>& loops = site.stage->loops;
  const size_t next = site.level + 1;
  if (is_inside_grid(site)) {
    throw Error(location,
                fmt::format("{} cannot go between the block loops `{}` and `{}`", what,
                            loops[site.level].variable.name(), loops[next].variable.name()),
                "use the innermost block loop");
  }
  if (site.stage->tensorized && next + mma_loops > loops.size()) {
    throw Error(location, fmt::format("{} cannot go inside a tensor core's instruction", what),
                "use a loop outside those of `tensorize`");
  }
}

void check_tensorized(const Stage& stage) {
  const auto last = stage.loops | std::views::reverse;
  if (last[2].unit != GpuUnit::Fragment || last[3].unit != GpuUnit::Fragment || !last[4].reduces ||
      last[4].kind != LoopKind::Serial ||
      factor_of(stage, last[4].variable) != matrix_operands(stage)->depth()) {
    throw Error(*stage.tensorized,
                fmt::format("a later directive changes the loops of {} that `tensorize` took",
                            describe(stage)),
                "leave those three loops innermost, and vectorize none of the others");
  }
  if (stage.strict || !stage.packs.empty()) {
    throw Error(*stage.tensorized,
                fmt::format("`tensorize` does not go with `{}`", stage.strict ? "strict" : "pack"),
                stage.strict ? "remove one of the two: a tensor core reassociates its sums"
                             : "stage the operand with `cache`");
  }
}

void check_storage(const Stage& stage) {
  if (stage.double_buffered &&
      (stage.memory != MemoryKind::Shared || stage.store_site != stage.compute_site ||
       stage.compute_site.level < 0 ||
       stage.compute_site.stage->loops[stage.compute_site.level].kind != LoopKind::Serial)) {
    throw Error(*stage.double_buffered,
                fmt::format("cannot double the buffer of {}", describe(stage)),
                "it needs `store_in(shared)`, and to be computed and stored at a serial loop");
  }
  if (stage.memory > MemoryKind::Global && stage.prepared && stage.store_site.stage == nullptr) {
    throw Error(*stage.stored_in,
                fmt::format("{} is prepared, so it stays in global memory", describe(stage)),
                "remove one of the two");
  }
}

void check_shared_loops(Stage& stage) {
  const Site& shared = stage.compute_with->site;
  for (int level = 0; level <= shared.level; ++level) {
    const GpuUnit unit = stage.loops[level].unit;
    const bool splits_grid =
        level == shared.level && (is_inside_grid({&stage, level}) || is_inside_grid(shared));
    if (unit != shared.stage->loops[level].unit || unit > GpuUnit::Blocks || splits_grid) {
      throw Error(stage.compute_with->loop.location,
                  fmt::format("cannot share these GPU loops of {} and {}", describe(stage),
                              describe(*shared.stage)),
                  "share all the block loops of both, and no thread loop");
    }
  }
}

int own_lanes(const Stage& stage) {
  const auto lanes = std::ranges::find(stage.loops, GpuUnit::Lanes, &Loop::unit);
  if (lanes != stage.loops.end()) {
    return static_cast<int>(*factor_of(stage, lanes->variable));
  }
  return stage.tensorized ? Gpu::warp_lanes : 1;
}

/// Checks a stage's GPU loops against all that are around them, which make room for its lanes.
void check_surroundings(Stage& stage) {
  const int lanes = own_lanes(stage);
  stage.gpu_lanes = std::max(stage.gpu_lanes, lanes);
  for (const Loop& inner : stage.loops) {
    Site site{&stage, static_cast<int>(&inner - stage.loops.data()) - 1};
    for (; inner.unit != GpuUnit::None && site.stage != nullptr; site = site.stage->compute_site) {
      for (const Loop& outer : site.stage->loops | std::views::take(site.level + 1)) {
        if (outer.kind == LoopKind::Parallel && outer.unit == GpuUnit::None) {
          refuse_loop(stage, inner, fmt::format("`{}` is `parallel`", outer.variable.name()),
                      fmt::format("write `gpu_blocks({})` instead", outer.variable.name()));
        }
        if (outer.unit != GpuUnit::None) {
          check_nesting(stage, inner, outer, site.stage == &stage);
        }
        if (outer.unit == GpuUnit::Threads) {
          site.stage->gpu_lanes = std::max(site.stage->gpu_lanes, lanes);
        }
      }
    }
  }
}

}  // namespace

std::optional<int64_t> factor_of(const Stage& stage, const Symbol& variable) {
  for (const Relation& relation : stage.relations) {
    if (const auto* split = std::get_if<Split>(&relation); split && split->inner == variable) {
      return split->by_position == ByPosition::Outer ? std::nullopt : std::optional(split->factor);
    }
    if (const auto* back = std::get_if<Reverse>(&relation); back && back->reversed == variable) {
      return factor_of(stage, back->parent);
    }
  }
  return std::nullopt;
}

void check_gpu_loops(Pipeline& pipeline) {
  for (Stage& stage : pipeline.stages) {
    check_block_loops(stage);
    check_surroundings(stage);
    check_storage(stage);
    check_site(stage.compute_site,
               stage.compute_at ? stage.compute_at->loop.location : stage.location,
               describe(stage));
    for (const Pack& pack : stage.packs) {
      check_site(pack.at.site, pack.at.loop.location, "a `pack`");
    }
    if (stage.tensorized) {
      check_tensorized(stage);
    }
    if (stage.compute_with) {
      check_shared_loops(stage);
    }
  }
}

void require_gpu_if_used(const Pipeline& pipeline, const Target& target) {
  for (const Stage& stage : pipeline.stages) {
    const auto loop = std::ranges::find_if(
        stage.loops, [](const Loop& one) { return one.unit != GpuUnit::None; });
    const std::optional<Location> cause = loop != stage.loops.end() ? loop->location
                                          : stage.stored_in         ? stage.stored_in
                                                                    : stage.persistent;
    if (cause && !target.gpu) {
      throw Error(*cause,
                  fmt::format("this directive is for a GPU, and the target is `{}`", target.name),
                  "use the target `cuda` or `cuda-sim`, or a schedule for the CPU");
    }
  }
}

bool is_persistent(const Pipeline& pipeline, const Stage& stage) {
  if (stage.compute_site.stage != nullptr ||
      std::ranges::none_of(pipeline.stages,
                           [](const Stage& one) { return one.persistent.has_value(); })) {
    return false;
  }
  const auto own =
      std::ranges::find_if(pipeline.stages, [&](const Stage& one) { return &one == &stage; });
  const auto is_named = [](const Stage& one) {
    return (!one.name.empty() || one.kind == StageKind::Block) && one.compute_site.stage == nullptr;
  };
  // A range check goes with the stage after it, and the last ones with the stage before.
  auto named = std::find_if(own, pipeline.stages.end(), is_named);
  const auto last = std::find_if(pipeline.stages.rbegin(), pipeline.stages.rend(), is_named);
  if (named == pipeline.stages.end() && last != pipeline.stages.rend()) {
    named = std::prev(last.base());
  }
  return named != pipeline.stages.end() &&
         std::ranges::any_of(pipeline.stages, [&](const Stage& other) {
           const bool is_beside = other.recurrence != 0 && other.recurrence == named->recurrence;
           return other.persistent &&
                  (is_beside || runs_inside(other, {const_cast<Stage*>(&*named), -1}));
         });
}

void assign_gpu_axes(const Stage& stage, LoopSpace& space) {
  int64_t threads = 1;
  Level* outermost = nullptr;
  for (size_t position = space.levels.size(); position-- > 0;) {
    const Loop& loop = stage.loops[position];
    Level& level = space.levels[position];
    level.requests.gpu.unit = loop.unit;
    if (!level.is_within_block()) {
      continue;
    }
    if (loop.unit == GpuUnit::Threads) {
      threads = std::max<int64_t>(threads, stage.gpu_lanes);
      outermost = &level;
    }
    level.requests.gpu = {loop.unit, static_cast<int>(threads), true};
    threads *= level.limit;
    if (const int most = Gpu().max_block_threads; threads > most) {
      refuse_loop(stage, loop,
                  fmt::format("a block would need {} of them, and can have {}", threads, most),
                  "use smaller counts, and leave the rest to serial loops or to blocks");
    }
  }
  // Spare threads idle, unless they need a result that only their own warp will hold.
  if (outermost != nullptr) {
    outermost->requests.gpu.wraps = outermost->reduces && threads <= Gpu::warp_lanes &&
                                    std::has_single_bit(static_cast<uint64_t>(threads));
  }
}

}  // namespace weft::schedule
