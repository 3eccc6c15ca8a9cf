#include "schedule/cache.h"

#include <fmt/core.h>

#include <algorithm>

#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

Stage& new_copy(const Call& call, const Symbol& source, const std::string& name) {
  Pipeline& pipeline = call.pipeline;
  std::vector<Symbol> indices;
  std::vector<Expr> subscripts;
  for (int d = 0; d < pipeline.program.tensor(source).rank; ++d) {
    indices.emplace_back(fmt::format("i{}", d), Scalar::Index);
    subscripts.push_back(var(indices.back()));
  }
  Stage& copy =
      add_function(pipeline, pipeline.stages.end(), name, indices, access(source, subscripts));
  copy.name = name;
  copy.location = call.location();
  copy.where = boolean(true);
  // A copy of a stage of the reader's own recurrence is a part of that recurrence.
  const Stage* definition = find_definition(pipeline, source);
  copy.recurrence = definition != nullptr && definition->recurrence == call.stage.recurrence
                        ? definition->recurrence
                        : 0;
  pipeline.domains[copy.tensor] = pipeline.domains.at(source);
  reset_loops(copy);
  return copy;
}

bool is_copy_of(const Stage& stage, const Symbol& source) {
  return stage.kind == StageKind::Definition && stage.value.op() == Op::Access &&
         stage.value.symbol() == source &&
         std::ranges::equal(stage.value.args(), stage.indices, {}, &Expr::symbol, &Binder::index);
}

/// Moves `copy` ahead of `reader`, and of a recurrence that it is no part of, unless it is there.
void put_before(Pipeline& pipeline, const Stage& copy, const Stage& reader) {
  const auto first = std::ranges::find_if(pipeline.stages, [&](const Stage& stage) {
    return &stage == &copy || &stage == &reader ||
           (reader.recurrence != copy.recurrence && stage.recurrence == reader.recurrence);
  });
  pipeline.stages.splice(first, pipeline.stages, position_of(pipeline, copy));
}

}  // namespace

std::optional<Obstacle> obstacle_to_caching(const Pipeline& pipeline, const Stage& reader,
                                            const Symbol& source) {
  const Stage* definition = find_definition(pipeline, source);
  if (!tensors_read(reader).contains(source)) {
    return Obstacle{describe(reader) + " does not read it", "name a stored tensor that it reads"};
  }
  if (pipeline.program.tensor(source).format) {
    return Obstacle{"it is sparse", "remove the directive, or store the tensor densely"};
  }
  if (std::ranges::any_of(pipeline.stages, [&](const Stage& stage) {
        return stage.kind == StageKind::Update && stage.tensor == source;
      })) {
    return Obstacle{"it has updates", "use `pack`"};
  }
  if (definition != nullptr && definition->block != nullptr) {
    return Obstacle{fmt::format("it changes while {} runs", describe(reader)), "use `pack`"};
  }
  return std::nullopt;
}

void cache(const Call& call) {
  const Symbol source = call.tensor(0);
  const std::string name = call.name(1).text;
  if (const auto obstacle = obstacle_to_caching(call.pipeline, call.stage, source)) {
    call.refuse_argument(0, fmt::format("cannot cache `{}`: {}", source.name(), obstacle->reason),
                         obstacle->remedy);
  }
  const Stage* earlier = find_stage(call.pipeline, name);
  const bool is_taken = std::ranges::any_of(call.pipeline.program.tensors, [&](const auto& entry) {
    return entry.first.name() == name && !entry.second.is_hidden;
  });
  if (is_taken && (earlier == nullptr || earlier == &call.stage || earlier->inlined ||
                   !is_on_demand(call.pipeline, *earlier) || !is_copy_of(*earlier, source))) {
    call.refuse_argument(1, fmt::format("there is already a tensor named `{}`", name),
                         "give the copy another name");
  }
  const Stage& copy = is_taken ? *earlier : new_copy(call, source, name);
  put_before(call.pipeline, copy, call.stage);
  for_each_expr(call.stage, [&](Expr& expr) {
    expr = rewrite(expr, [&](const Expr& node) {
      const bool is_read = node.op() == Op::Access && node.symbol() == source;
      return is_read ? access(copy.tensor, node.args(), 0, node->location) : node;
    });
  });
}

}  // namespace weft::schedule
