#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/limits.h"
#include "ir/traverse.h"
#include "schedule/directives.h"
#include "schedule/reduction_stages.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// The stage's ranged indices, with the splits of its reduction loops written into them.
struct SplitIndices {
  Binder factored;
  std::vector<Binder> others;
  Substitution values;  // Of the indices that were split.
  Expr in_range = boolean(true);
};

const Symbol& parent_of(const Relation& relation) {
  if (const auto* fuse = std::get_if<Fuse>(&relation)) {
    return fuse->outer;
  }
  if (const auto* skew = std::get_if<Skew>(&relation)) {
    return skew->parent;
  }
  const auto* split = std::get_if<Split>(&relation);
  return split != nullptr ? split->parent : std::get<Reverse>(relation).parent;
}

SplitIndices split_indices(const Call& call, std::vector<Binder> binders, const Symbol& factored) {
  SplitIndices result;
  for (const Relation& relation : call.stage.relations) {
    const auto* split = std::get_if<Split>(&relation);
    const Symbol& parent = parent_of(relation);
    const auto whole = std::ranges::find(binders, parent, &Binder::index);
    if (whole == binders.end()) {
      continue;
    }
    if (split == nullptr || split->by_position != ByPosition::No) {
      call.refuse("only a split by coordinates may change a reduction loop before `rfactor`",
                  "put `rfactor` first, and fuse or reverse the loops of the new stage");
    }
    const Expr extent = whole->end - whole->begin;
    const Expr offset = index_var(split->outer) * split->factor + index_var(split->inner);
    const Substitution value{{parent, whole->begin + offset}};
    *whole = {split->inner, index_constant(0), index_constant(split->factor)};
    binders.insert(whole, {split->outer, index_constant(0), ceil_divide(extent, split->factor)});
    for (Binder& binder : binders) {
      binder = {binder.index, substitute(binder.begin, value), substitute(binder.end, value)};
    }
    for (auto& [index, earlier] : result.values) {
      earlier = substitute(earlier, value);
    }
    result.values.insert(*value.begin());
    result.in_range = both(substitute(result.in_range, value), less(offset, extent));
  }
  result.factored = *std::ranges::find(binders, factored, &Binder::index);
  std::erase_if(binders, [&](const Binder& binder) { return binder.index == factored; });
  for (const Binder& other : binders) {
    if (uses(result.factored.begin, other.index) || uses(result.factored.end, other.index)) {
      call.refuse(fmt::format("cannot factor out `{}`: its range depends on `{}`", factored.name(),
                              other.index.name()),
                  fmt::format("factor out `{}` instead", other.index.name()));
    }
  }
  result.others = std::move(binders);
  return result;
}

/// A loop that was made parallel, vectorized or unrolled stays so in the stage that takes it over.
void hand_over_kinds(const Stage& from, Stage& to) {
  for (const Loop& old : from.loops) {
    for (Loop& loop : to.loops) {
      if (loop.variable.name() == old.variable.name() &&
          (old.reduces || from.kind == StageKind::Update)) {
        // A loop over lanes has to be part of a split, which no loop of the new stage is.
        loop.kind = old.kind;
        loop.unit = std::min(old.unit, GpuUnit::Threads);
        loop.location = old.location;
      }
    }
  }
}

void factor_definition(const Call& call, const Symbol& factored, const std::string& name) {
  Stage& stage = call.stage;
  OwnReduction& own = *stage.reduction;
  const SplitIndices indices = split_indices(call, own.binders, factored);

  std::vector<Symbol> kept{factored};
  for (const Binder& binder : stage.indices) {
    kept.push_back(binder.index);
  }
  Stage& partial =
      add_function(call.pipeline, position_of(call.pipeline, stage), name, kept, own.body);
  Substitution renamed;
  std::vector<Expr> subscripts;
  for (size_t d = 0; d < kept.size(); ++d) {
    renamed[kept[d]] = index_var(partial.indices[d].index);
    subscripts.push_back(index_var(kept[d]));
  }
  const Symbol result(own.result.name(), own.result.type());
  partial.value = read(result);
  partial.where = boolean(true);
  partial.reduction = {own.reducer, indices.others, substitute(own.body, indices.values),
                       both(indices.in_range, substitute(own.where, indices.values)), result};
  for_each_expr(partial, [&](Expr& expr) { expr = substitute(expr, renamed); });
  if (indices.others.empty()) {
    const Expr nothing = identity_of(*combining_op(own.reducer), result.type());
    partial.value = make(Op::If, {partial.reduction->where, partial.reduction->body, nothing});
    partial.reduction.reset();
  }
  partial.name = name;
  partial.location = call.location();
  partial.block = stage.block;
  reset_loops(partial);
  hand_over_kinds(stage, partial);

  std::erase_if(stage.relations, [&](const Relation& relation) {
    return indices.values.contains(parent_of(relation));
  });
  std::erase_if(stage.loops,
                [&](const Loop& loop) { return loop.reduces && loop.variable != factored; });
  Loop& remaining = *std::ranges::find(stage.loops, factored, &Loop::variable);
  remaining.kind = LoopKind::Serial;
  remaining.unit = GpuUnit::None;
  stage.written_order = {factored};
  own.binders = {indices.factored};
  own.body = access(partial.tensor, std::move(subscripts));
  own.where = boolean(true);
}

/// `T[...] += e` becomes a copy of `T` for each value of the factored loop, the same update on
/// those copies, and an update of `T` by them.
void factor_update(const Call& call, const Symbol& factored, const std::string& name) {
  Pipeline& pipeline = call.pipeline;
  Stage& stage = call.stage;
  const SplitIndices indices = split_indices(call, stage.indices, factored);
  const Expr copies = maximum(indices.factored.end - indices.factored.begin, index_constant(0));
  if (stage.block != nullptr || copies->reads_memory) {
    call.refuse(fmt::format("cannot factor out `{}` of {}: the number of partial results must "
                            "depend on sizes alone, outside any `for` block",
                            factored.name(), describe(stage)),
                "use `atomic()` to run it in parallel");
  }
  const Symbol tensor(name, stage.tensor.type());
  Box domain = pipeline.domains.at(stage.tensor);
  domain.insert(domain.begin(), {index_constant(0), copies});
  pipeline.domains[tensor] = domain;
  pipeline.program.tensors[tensor] = {
      .symbol = tensor, .role = Role::Declared, .rank = static_cast<int>(domain.size())};

  const Stage* definition = find_definition(pipeline, stage.tensor);
  Stage empty{.name = name, .location = call.location(), .tensor = tensor, .where = boolean(true)};
  std::vector<Binder> elements;
  std::vector<Expr> element;
  for (size_t d = 0; d < domain.size(); ++d) {
    std::string index = factored.name();
    if (d > 0) {
      index = definition != nullptr ? definition->indices[d - 1].index.name() : "";
      index = index.empty() || index == factored.name() ? fmt::format("{}_{}", name, d) : index;
    }
    empty.indices.push_back({Symbol(index, Scalar::Index)});
    elements.push_back({Symbol(index, Scalar::Index), domain[d].begin, domain[d].end});
    element.push_back(index_var(elements.back().index));
  }
  empty.value = exact_identity_of(*stage.combine, tensor.type());
  reset_loops(empty);

  Stage fill{.kind = StageKind::Update,
             .name = name + ".update(0)",
             .location = call.location(),
             .tensor = tensor,
             .subscripts = stage.subscripts,
             .combine = stage.combine,
             .value = stage.value,
             .where = stage.where};
  for_each_expr(fill, [&](Expr& expr) { expr = substitute(expr, indices.values); });
  fill.where = both(indices.in_range, fill.where);
  fill.indices = indices.others;
  fill.indices.insert(fill.indices.begin(), indices.factored);
  fill.subscripts.insert(fill.subscripts.begin(), index_var(factored) - indices.factored.begin);
  reset_loops(fill);
  hand_over_kinds(stage, fill);
  pipeline.stages.insert(position_of(pipeline, stage), {empty, fill});

  stage.indices = elements;
  stage.subscripts.assign(element.begin() + 1, element.end());
  stage.value = access(tensor, element, 1);
  stage.where = boolean(true);
  stage.relations.clear();
  reset_loops(stage);
}

}  // namespace

void rfactor(const Call& call) {
  Stage& stage = call.stage;
  const Loop loop = stage.loops[call.loop(0)];
  const std::string name = call.name(1).text;
  if (!loop.reduces) {
    call.refuse_argument(
        0, fmt::format("`{}` is not a reduction loop of {}", loop.variable.name(), describe(stage)),
        "it can be parallel as it is");
  }
  if (!combining_op(stage)) {
    call.refuse(
        fmt::format("the partial results of {} cannot be combined on their own", describe(stage)),
        stage.reduction ? "vectorize the reduction loop, or make another loop parallel"
                        : "with `:=` the last write wins, so its loops must stay in order");
  }
  for (const auto& [symbol, tensor] : call.pipeline.program.tensors) {
    if (symbol.name() == name && !tensor.is_hidden) {
      call.refuse_argument(1, fmt::format("there is already a tensor named `{}`", name),
                           "give the new stage another name");
    }
  }
  if (call.pipeline.program.tensor(stage.tensor).rank >= max_rank) {
    call.refuse(fmt::format("the new stage would have more than {} dimensions", max_rank),
                "vectorize the reduction loop, or use `atomic()` to run it in parallel");
  }
  if (stage.tensorized) {
    call.refuse(
        fmt::format("`rfactor` would take the sum of {} from its tensor cores", describe(stage)),
        fmt::format("put `rfactor` first, and tensorize `{}`", name));
  }
  if (!stage.prefetches.empty() || !stage.packs.empty()) {
    call.refuse(fmt::format("`rfactor` moves to `{}` the reads that {} packs or prefetches", name,
                            describe(stage)),
                fmt::format("put `rfactor` first, and use `pack` and `prefetch` on `{}{}`", name,
                            stage.reduction ? "" : ".update(0)"));
  }
  if (stage.reduction) {
    factor_definition(call, loop.variable, name);
  } else {
    factor_update(call, loop.variable, name);
  }
  stage.is_disordered = true;
  stage.first_disorder = call.location();
}

}  // namespace weft::schedule
