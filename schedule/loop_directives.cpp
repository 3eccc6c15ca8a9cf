#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/limits.h"
#include "ir/traverse.h"
#include "schedule/directives.h"
#include "schedule/loop_edits.h"

namespace weft::schedule {
namespace {

using namespace ir;

constexpr int64_t max_skew_factor = 1024;
constexpr int64_t most_bundled_rows = 32;

/// Names for new loops, from the arguments at `positions`. They may reuse those of `replaced`.
std::vector<std::string> new_names(const Call& call, const std::vector<size_t>& positions,
                                   const std::set<std::string>& replaced) {
  std::vector<std::string> names;
  for (const size_t position : positions) {
    const std::string name = call.name(position).text;
    if ((has_loop(call.stage, name) && !replaced.contains(name)) ||
        std::ranges::count(names, name) > 0) {
      call.refuse_argument(position,
                           fmt::format("{} already has a loop `{}`", describe(call.stage), name),
                           "give the new loop another name");
    }
    names.push_back(name);
  }
  return names;
}

void note_disorder(const Call& call) {
  if (!call.stage.is_disordered) {
    call.stage.is_disordered = true;
    call.stage.first_disorder = call.location();
  }
}

void reorder_loops(const Call& call, const std::vector<size_t>& wanted) {
  Stage& stage = call.stage;
  std::vector<size_t> places = wanted;
  std::ranges::sort(places);
  const std::vector<Loop> before = stage.loops;
  for (size_t i = 0; i < wanted.size(); ++i) {
    stage.loops[places[i]] = before[wanted[i]];
    if (places[i] != wanted[i] && before[wanted[i]].kind == LoopKind::Serial) {
      stage.loops[places[i]].location = call.location();
    }
  }
}

/// Whether the extent of a loop variable differs from one value of the stage's indices to the next.
bool has_varying_extent(const Stage& stage, const Symbol& variable) {
  for (const Relation& relation : stage.relations) {
    if (const auto* split = std::get_if<Split>(&relation); split && split->outer == variable) {
      return has_varying_extent(stage, split->parent);
    }
    if (const auto* back = std::get_if<Reverse>(&relation); back && back->reversed == variable) {
      return has_varying_extent(stage, back->parent);
    }
  }
  const std::vector<Binder> indices = all_indices(stage);
  const auto own = std::ranges::find(indices, variable, &Binder::index);
  return own != indices.end() && own->begin &&
         std::ranges::any_of(indices, [&](const Binder& other) {
           return uses(own->end - own->begin, other.index);
         });
}

/// -1 if the loop's variable counts down the values that its name stands for.
int direction_of(const Stage& stage, const Symbol& variable) {
  for (const Relation& relation : stage.relations) {
    if (const auto* back = std::get_if<Reverse>(&relation); back && back->reversed == variable) {
      return -direction_of(stage, back->parent);
    }
    if (const auto* skew = std::get_if<Skew>(&relation); skew && skew->skewed == variable) {
      return direction_of(stage, skew->parent);
    }
  }
  return 1;
}

/// Replaces the loop at `position` by one over it plus `factor` times the loop at `along`. It
/// keeps its direction.
void skew_loop(const Call& call, size_t position, size_t along, int64_t factor,
               const std::string& name) {
  Stage& stage = call.stage;
  if (position == along) {
    call.refuse_argument(1,
                         fmt::format("`{}` needs two different loops", call.directive.name.text));
  }
  for (const Loop& loop : {stage.loops[position], stage.loops[along]}) {
    if (loop.is_by_position) {
      refuse_by_position(call, loop);
    }
    if (loop.reduces) {
      call.refuse(fmt::format("`{}` does not apply to `{}`, which is a reduction loop of {}",
                              call.directive.name.text, loop.variable.name(), describe(stage)),
                  "use it on two loops that pick the element");
    }
  }
  Loop& loop = stage.loops[position];
  require_any_extent(call, loop);
  const Symbol skewed(name, Scalar::Index);
  const Symbol& other = stage.loops[along].variable;
  factor *= direction_of(stage, loop.variable) * direction_of(stage, other);
  stage.relations.emplace_back(Skew{loop.variable, other, skewed, factor});
  loop.variable = skewed;
  loop.location = call.location();
}

}  // namespace

void split(const Call& call) {
  const size_t position = call.loop(0);
  const std::vector<std::string> names = new_names(call, {1, 2}, {call.name(0).text});
  split_loop(call, position, names[0], names[1], call.integer(3, 1, max_split_factor),
             call.tail(4));
}

void split_pos(const Call& call) {
  const size_t position = call.loop(0);
  const std::vector<std::string> names = new_names(call, {1, 2}, {call.name(0).text});
  split_loop(call, position, names[0], names[1], call.integer(3, 1, max_split_factor), Tail::Guard,
             ByPosition::Outer);
}

void bundle(const Call& call) {
  parallel(call);
  call.stage.loops[call.loop(0)].rows_per_bundle = call.integer(1, 2, most_bundled_rows);
}

void merge(const Call& call) {
  const std::string method = call.name(1).text;
  if (method != "fingers" && method != "gallop" && method != "lookup") {
    call.refuse_argument(1, fmt::format("`{}` is not a way to merge", method),
                         "use `fingers`, `gallop` or `lookup`");
  }
  const MergeMethod other = method == "gallop" ? MergeMethod::Gallop : MergeMethod::Lookup;
  call.stage.loops[call.loop(0)].merge = method == "fingers" ? MergeMethod::Fingers : other;
}

void tile(const Call& call) {
  const size_t first = call.loop(0);
  const size_t second = call.loop(1);
  if (first == second) {
    call.refuse_argument(1, "`tile` needs two different loops", "use `split` for one");
  }
  const std::vector<std::string> names =
      new_names(call, {2, 3, 4, 5}, {call.name(0).text, call.name(1).text});
  split_loop(call, first, names[0], names[2], call.integer(6, 1, max_split_factor), call.tail(8));
  split_loop(call, second + (second > first ? 1 : 0), names[1], names[3],
             call.integer(7, 1, max_split_factor), call.tail(8));
  reorder_loops(call, {call.loop(2), call.loop(3), call.loop(4), call.loop(5)});
}

void fuse(const Call& call) {
  Stage& stage = call.stage;
  const size_t position = call.loop(0);
  const Loop outer = stage.loops[position];
  const Loop inner = stage.loops[call.loop(1)];
  const std::string& outer_name = outer.variable.name();
  const std::string& inner_name = inner.variable.name();
  if (call.loop(1) != position + 1) {
    call.refuse(fmt::format("`{}` is not the loop just inside `{}` in {}", inner_name, outer_name,
                            describe(stage)),
                "`reorder` the loops so that it is, and name the outer one first");
  }
  if (outer.reduces != inner.reduces) {
    call.refuse(fmt::format("cannot fuse `{}` and `{}` of {}: only one of them is a reduction loop",
                            outer_name, inner_name, describe(stage)),
                "fuse two loops of one sort, or make the reduction loop an index with `rfactor`");
  }
  for (const Loop& loop : {outer, inner}) {
    require_serial(call, loop);
    if (loop.is_by_position) {
      refuse_by_position(call, loop);
    }
    if (has_varying_extent(stage, loop.variable)) {
      call.refuse(fmt::format("cannot fuse loop `{}` of {}: its extent depends on another index",
                              loop.variable.name(), describe(stage)),
                  "fuse loops that form a rectangle");
    }
  }
  const Symbol fused(new_names(call, {2}, {outer_name, inner_name}).front(), Scalar::Index);
  stage.relations.emplace_back(Fuse{outer.variable, inner.variable, fused});
  stage.loops[position] = {fused, outer.reduces, LoopKind::Serial, call.location()};
  stage.loops.erase(stage.loops.begin() + static_cast<ptrdiff_t>(position) + 1);
  if (outer.reduces && std::ranges::find(stage.written_order, outer.variable) + 1 !=
                           std::ranges::find(stage.written_order, inner.variable)) {
    note_disorder(call);
  }
  replace_in_order(stage, outer.variable, {fused});
  replace_in_order(stage, inner.variable, {});
}

void reorder(const Call& call) {
  std::vector<size_t> wanted;
  for (size_t i = 0; i < call.count(); ++i) {
    if (std::ranges::count(wanted, call.loop(i)) > 0) {
      call.refuse_argument(i, fmt::format("`reorder` names `{}` twice", call.name(i).text),
                           "name each loop once, outermost first");
    }
    wanted.push_back(call.loop(i));
  }
  reorder_loops(call, wanted);
}

void reverse(const Call& call) {
  Loop& loop = call.stage.loops[call.loop(0)];
  if (loop.is_by_position) {
    refuse_by_position(call, loop);
  }
  const Symbol reversed(loop.variable.name(), Scalar::Index);
  call.stage.relations.emplace_back(Reverse{loop.variable, reversed});
  replace_in_order(call.stage, loop.variable, {reversed});
  loop.variable = reversed;
  loop.location = call.location();
  if (loop.reduces) {
    note_disorder(call);
  }
}

void skew(const Call& call) {
  skew_loop(call, call.loop(1), call.loop(0), call.integer(2, -max_skew_factor, max_skew_factor),
            call.name(1).text);
}

void wavefront(const Call& call) {
  const size_t outer = call.loop(0);
  const size_t inner = call.loop(1);
  skew_loop(call, outer, inner, 1, new_names(call, {2}, {call.name(0).text}).front());
  reorder_loops(call, {outer, inner});
}

void vectorize(const Call& call) {
  const auto other = std::ranges::find(call.stage.loops, LoopKind::Vectorized, &Loop::kind);
  if (other != call.stage.loops.end() && other->variable.name() != call.name(0).text) {
    call.refuse(fmt::format("{} already has a vectorized loop", describe(call.stage)),
                fmt::format("`unroll` loop `{}` instead", call.name(0).text));
  }
  set_kind(call, loop_or_inner_part(call, max_lanes, "_lane"), LoopKind::Vectorized);
}

void unroll(const Call& call) {
  set_kind(call, loop_or_inner_part(call, max_unroll, "_copy"), LoopKind::Unrolled);
}

void parallel(const Call& call) {
  set_kind(call, call.loop(0), LoopKind::Parallel);
}

}  // namespace weft::schedule
