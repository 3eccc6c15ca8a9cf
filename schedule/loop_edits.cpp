#include "schedule/loop_edits.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/limits.h"
#include "schedule/conversions.h"

namespace weft::schedule {
namespace {

using namespace ir;

std::string_view kind_name(const Loop& loop) {
  switch (loop.kind) {
    case LoopKind::Parallel:
      return loop.unit == GpuUnit::None ? "parallel" : "spread over a GPU";
    case LoopKind::Vectorized:
      return "vectorized";
    case LoopKind::Unrolled:
      return "unrolled";
    default:
      return "serial";
  }
}

}  // namespace

bool has_loop(const Stage& stage, const std::string& name) {
  return std::ranges::any_of(stage.loops,
                             [&](const Loop& loop) { return loop.variable.name() == name; });
}

void require_serial(const Call& call, const Loop& loop) {
  if (loop.kind != LoopKind::Serial) {
    call.refuse(
        fmt::format("cannot {} loop `{}` of {}, which is already {}", call.directive.name.text,
                    loop.variable.name(), describe(call.stage), kind_name(loop)),
        fmt::format("put `{}` earlier in the chain, or use it on another loop",
                    call.directive.name.text));
  }
}

void require_any_extent(const Call& call, const Loop& loop) {
  if (loop.kind != LoopKind::Parallel || loop.unit > GpuUnit::Blocks) {
    require_serial(call, loop);
  }
}

void refuse_by_position(const Call& call, const Loop& loop) {
  call.refuse(fmt::format("cannot {} loop `{}` of {}, which counts stored entries",
                          call.directive.name.text, loop.variable.name(), describe(call.stage)),
              "use it on the other loop of that split");
}

void replace_in_order(Stage& stage, const Symbol& old, const std::vector<Symbol>& replacements) {
  const auto found = std::ranges::find(stage.written_order, old);
  if (found != stage.written_order.end()) {
    stage.written_order.insert(stage.written_order.erase(found), replacements.begin(),
                               replacements.end());
  }
}

void split_loop(const Call& call, size_t position, const std::string& outer_name,
                const std::string& inner_name, int64_t factor, Tail tail, ByPosition by_position) {
  Stage& stage = call.stage;
  const Loop parent = stage.loops[position];
  require_any_extent(call, parent);
  if (tail != Tail::Guard && (parent.reduces || stage.kind != StageKind::Definition)) {
    call.refuse(fmt::format("this tail runs some iterations of `{}` twice, which would change {}",
                            parent.variable.name(), describe(stage)),
                "use the `guard` tail on reduction loops and in updates");
  }
  if (parent.is_by_position) {
    refuse_by_position(call, parent);
  }
  if (stage.loops.size() >= max_loops) {
    call.refuse(fmt::format("a stage can have at most {} loops", max_loops), "use fewer splits");
  }
  const Symbol outer(outer_name, Scalar::Index);
  const Symbol inner(inner_name, Scalar::Index);
  stage.relations.emplace_back(Split{parent.variable, outer, inner, factor, tail, by_position});
  stage.loops[position] = {
      outer,        parent.reduces, parent.kind, call.location(), by_position == ByPosition::Outer,
      parent.merge, parent.unit};
  stage.loops.insert(stage.loops.begin() + static_cast<ptrdiff_t>(position) + 1,
                     {inner, parent.reduces, LoopKind::Serial, call.location(),
                      by_position == ByPosition::Inner, parent.merge});
  replace_in_order(stage, parent.variable, {outer, inner});
}

size_t loop_or_inner_part(const Call& call, int64_t max_count, const std::string& suffix) {
  const size_t position = call.loop(0);
  if (call.count() == 1) {
    return position;
  }
  const std::string outer = call.name(0).text;
  std::string inner = outer + suffix;
  while (has_loop(call.stage, inner)) {
    inner += suffix;
  }
  // The lanes of a sparse loop take neighbouring entries, and not neighbouring coordinates.
  const bool walks = walks_entries(call.pipeline, call.stage, call.stage.loops[position].variable);
  split_loop(call, position, outer, inner, call.integer(1, 1, max_count),
             walks ? Tail::Guard : call.tail(2), walks ? ByPosition::Inner : ByPosition::No);
  return position + 1;
}

void set_kind(const Call& call, size_t position, LoopKind kind, GpuUnit unit) {
  Loop& loop = call.stage.loops[position];
  if (loop.kind != kind || loop.unit != unit) {
    require_serial(call, loop);
  }
  loop.kind = kind;
  loop.unit = unit;
  loop.location = call.location();
}

}  // namespace weft::schedule
