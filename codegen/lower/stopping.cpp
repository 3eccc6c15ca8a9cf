#include "codegen/lower/stopping.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "codegen/lower/reducer.h"
#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"
#include "schedule/reads.h"
#include "schedule/recurrence/stops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using schedule::Stage;

/// The declared tensors of recurrences that `reader` reads, directly or through other temporaries.
void add_whole_recurrences(const schedule::Pipeline& pipeline, const Stage& reader,
                           std::set<Symbol>& seen, std::vector<std::string>& names) {
  for (const Symbol& tensor : tensors_read(reader)) {
    const Stage* source = find_definition(pipeline, tensor);
    const Tensor& declared = pipeline.program.tensor(tensor);
    if (source == nullptr || declared.latched_dimension || !seen.insert(tensor).second) {
      continue;
    }
    if (!source->member || declared.role == Role::Function) {
      add_whole_recurrences(pipeline, *source, seen, names);
    } else if (!source->name.empty()) {
      names.push_back(source->name);
    }
  }
}

}  // namespace

Block lower_stop_test(const NestContext& context, size_t level, const Target& target) {
  const Stage& leader = context.stage;
  const auto stops =
      leader.member ? std::span(leader.member->stops) : std::span<const schedule::Stop>();
  const auto stop = std::ranges::find(stops, static_cast<int>(level), &schedule::Stop::level);
  if (stop == stops.end()) {
    return {};
  }
  Facts& facts = context.surroundings.facts();
  const Expr decided = stopping_condition(context.surroundings.pipeline(), leader, *stop,
                                          context.space.box_inside(stop->level, facts), facts);
  Expr condition = context.surroundings.memory().lower(simplify(decided, facts));
  Block block{{Comment{"stop once `until` is decided"}}};
  // A loop on the host then fetches one flag, and not each count.
  if (target.gpu && (contains(condition, Op::Reduce) || stop->counts.size() > 1)) {
    const Symbol flag("decided", Scalar::Bool);
    block.push_back({Allocate{flag, {index_constant(1)}}});
    block.push_back({Store{flag, index_constant(0), condition}});
    condition = load(flag, index_constant(0));
  }
  append(block, guarded(condition, {{Break{}}}));
  return expand_reductions(std::move(block), true);
}

Block remark_on_searches(const schedule::Pipeline& pipeline, const Stage& stage) {
  std::set<Symbol> seen;
  std::vector<std::string> names;
  for_each_expr(stage, [&](const Expr& expr) {
    walk(expr, [&](const Expr& node) {
      if (is_search(node)) {
        add_whole_recurrences(pipeline, {.value = node.args().back()}, seen, names);
      }
      return node->reads_memory;
    });
  });
  if (names.empty()) {
    return {};
  }
  return {{Comment{
      fmt::format("`until` cannot stop {}: all steps are computed", fmt::join(names, ", "))}}};
}

}  // namespace weft::codegen
