#include "schedule/gpu_directives.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/target.h"
#include "schedule/gpu_loops.h"
#include "schedule/loop_edits.h"
#include "schedule/tensor_cores.h"

namespace weft::schedule {
namespace {

using namespace ir;

void require_tile_side(const Call& call, size_t argument, int64_t side, bool reduces) {
  const Loop& loop = call.stage.loops[call.loop(argument)];
  require_serial(call, loop);
  if (loop.reduces != reduces) {
    call.refuse_argument(
        argument,
        fmt::format("`{}` is {} reduction loop of {}", loop.variable.name(),
                    loop.reduces ? "a" : "no", describe(call.stage)),
        "name the rows of the result, its columns, and then the loop that is summed over");
  }
  if (loop.is_by_position || factor_of(call.stage, loop.variable) != side) {
    call.refuse_argument(
        argument,
        fmt::format("a tensor core needs `{}` to be the inner part of a split by {}",
                    loop.variable.name(), side),
        fmt::format("write `split(..., ..., {}, {})` first", loop.variable.name(), side));
  }
}

/// The parts get names that no schedule can spell, since their order is the hardware's.
void split_for_fragment(const Call& call, size_t argument, const char* outer, const char* inner,
                        int64_t factor) {
  const std::string name = call.name(argument).text;
  split_loop(call, call.loop(argument), name + outer, name + inner, factor, Tail::Guard);
}

}  // namespace

void gpu_blocks(const Call& call) {
  for (size_t argument = 0; argument < call.count(); ++argument) {
    set_kind(call, call.loop(argument), LoopKind::Parallel, GpuUnit::Blocks);
  }
}

void gpu_threads(const Call& call) {
  set_kind(call, loop_or_inner_part(call, Gpu().max_block_threads, "_thread"), LoopKind::Parallel,
           GpuUnit::Threads);
}

void gpu_lanes(const Call& call) {
  const size_t position = loop_or_inner_part(call, Gpu::warp_lanes, "_warp_lane");
  const int64_t lanes = factor_of(call.stage, call.stage.loops[position].variable).value_or(0);
  if (lanes > Gpu::warp_lanes || !std::has_single_bit(static_cast<uint64_t>(lanes))) {
    call.refuse("`gpu_lanes` needs the inner part of a split by 1, 2, 4, 8, 16 or 32",
                fmt::format("give such a count, as in `gpu_lanes({}, 32)`, or use `gpu_threads`",
                            call.name(0).text));
  }
  set_kind(call, position, LoopKind::Parallel, GpuUnit::Lanes);
}

void store_in(const Call& call) {
  const std::string memory = call.name(0).text;
  if (memory != "global" && memory != "shared" && memory != "registers") {
    call.refuse_argument(0, fmt::format("`{}` is not a kind of memory", memory),
                         "use `global`, `shared` or `registers`");
  }
  const Stage& stage = call.stage;
  if (stage.kind != StageKind::Definition ||
      call.pipeline.program.tensor(stage.tensor).role == Role::Output) {
    call.refuse(fmt::format("the memory of {} cannot be chosen", describe(stage)),
                "use `store_in` on the definition of a temporary, or on a copy made by `cache`");
  }
  const MemoryKind near = memory == "shared" ? MemoryKind::Shared : MemoryKind::Registers;
  call.stage.memory = memory == "global" ? MemoryKind::Global : near;
  call.stage.stored_in = call.location();
}

void double_buffer(const Call& call) {
  call.stage.double_buffered = call.location();
}

void persistent(const Call& call) {
  call.stage.persistent = call.location();
}

void tensorize(const Call& call) {
  Stage& stage = call.stage;
  const std::optional<MatrixOperands> operands = matrix_operands(stage);
  if (!operands || stage.tensorized) {
    call.refuse(fmt::format("{} is no sum that is left for a tensor core", describe(stage)),
                "it takes one sum of products of `f16` or `bf16` values into `f32`, or of 8-bit "
                "integers into `i32`");
  }
  require_tile_side(call, 0, mma_rows, false);
  require_tile_side(call, 1, mma_columns, false);
  require_tile_side(call, 2, operands->depth(), true);
  const size_t first = stage.loops.size() - 3;
  if (std::min({call.loop(0), call.loop(1), call.loop(2)}) < first) {
    call.refuse(fmt::format("these are not the three innermost loops of {}", describe(stage)),
                "`reorder` the loops so that they are");
  }
  stage.loops = [&] {
    std::vector<Loop> loops(stage.loops.begin(), stage.loops.end() - 3);
    for (const size_t argument : {2, 0, 1}) {
      loops.push_back(stage.loops[call.loop(argument)]);
    }
    return loops;
  }();
  // A lane holds rows `group` and `group + 8` of the columns `2 * pair` and `2 * pair + 1`.
  split_for_fragment(call, 0, ".half", ".group", 8);
  split_for_fragment(call, 1, ".pair", ".odd", 2);
  const auto half = stage.loops.end() - 4;
  std::rotate(half, half + 1, half + 3);
  set_kind(call, first + 1, LoopKind::Parallel, GpuUnit::Fragment);
  set_kind(call, first + 2, LoopKind::Parallel, GpuUnit::Fragment);
  set_kind(call, first + 3, LoopKind::Unrolled);
  set_kind(call, first + 4, LoopKind::Vectorized);
  stage.tensorized = call.location();
}

}  // namespace weft::schedule
