#include "schedule/online_softmax.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "ir/limits.h"
#include "ir/traverse.h"
#include "schedule/index_form.h"
#include "schedule/reduction_stages.h"
#include "schedule/supports.h"

namespace weft::schedule {
namespace {

using namespace ir;

Expr i64(int64_t value) {
  return constant(Scalar::I64, value);
}

SoftmaxSums checked_sums(const Call& call, const Mentions& mentions) {
  const Stage& stage = call.stage;
  const auto refuse = [&](const std::string& reason, const std::string& remedy) {
    call.refuse(fmt::format("`online_softmax` does not apply to {}: {}", describe(stage), reason),
                remedy);
  };
  if (stage.kind != StageKind::Definition || stage.block != nullptr) {
    refuse("it is not a definition", "define the sums in a temporary, and use it on that");
  }
  if (stage.recurrence != 0) {
    refuse("it is part of a recurrence", "remove it, and place the scores with `compute_at`");
  }
  if (mentions.inlined.contains(stage.name)) {
    refuse("it is inlined", "use it on the stage that reads this one");
  }
  std::optional<SoftmaxSums> softmax = find_softmax_sums(call.pipeline, stage);
  if (!softmax) {
    refuse("it has no sum of multiples of `exp(x - max x)`",
           "use it on the stage that holds or reads such sums; they and the `max` need one index "
           "each, with the same range");
  }
  std::set<Symbol> changed = softmax->unfolded;
  changed.insert(stage.tensor);
  for (const Symbol& tensor : changed) {
    if (mentions.strict.contains(tensor.name())) {
      refuse(fmt::format("it rescales sums, and `{}` is `strict`", tensor.name()),
             "remove one of the two");
    }
  }
  if (!can_take_blocks(call.pipeline.program, softmax->key)) {
    refuse(fmt::format("nothing bounds the range of `{}`", softmax->key.index.name()),
           "clamp its bounds, or take them from data of at most 32 bits");
  }
  return std::move(*softmax);
}

void check_names(const Call& call, const SoftmaxSums& softmax,
                 const std::vector<std::string>& stages) {
  std::set<std::string> indices{softmax.key.index.name()};
  for (const Binder& binder : call.stage.indices) {
    indices.insert(binder.index.name());
  }
  if (indices.contains(call.name(0).text)) {
    call.refuse_argument(0, fmt::format("`{}` is already an index", call.name(0).text),
                         "pick a new name for the loop over the blocks");
  }
  for (const auto& [symbol, tensor] : call.pipeline.program.tensors) {
    if (!tensor.is_hidden && std::ranges::count(stages, symbol.name()) > 0) {
      call.refuse_argument(0, fmt::format("there is already a tensor `{}`", symbol.name()),
                           "pick another name for the blocks; the new stages' names start with it");
    }
  }
}

/// Writes the stages of one block of keys. Blocks start at multiples of their size, so rows with
/// different ranges share them, and in a block the key counts from 0.
class BlockWriter {
 public:
  BlockWriter(const Call& call, const Binder& key)
      : call_(call),
        size_(i64(call.integer(1, 1, max_split_factor))),
        block_(call.name(0).text, Scalar::I64),
        key_(key) {}

  std::vector<const Stage*> reducing_stages;

  Binder blocks() const {
    const Expr last = make(Op::FloorDiv, {make(Op::Sub, {key_.end, i64(1)}), size_});
    return {block_, make(Op::FloorDiv, {key_.begin, size_}), make(Op::Add, {last, i64(1)})};
  }

  /// `expr`, with the key counted from the start of the block.
  Expr relative(const Expr& expr) const {
    return substitute(expr, {{key_.index, make(Op::Add, {start(), var(key_.index)})}});
  }

  /// Reduces `term`, which is relative already, over the keys of the block.
  Expr over_block(Reducer reducer, const Expr& term) const {
    const Binder key{Symbol(key_.index.name(), Scalar::I64),
                     make(Op::Max, {make(Op::Sub, {key_.begin, start()}), i64(0)}),
                     make(Op::Min, {make(Op::Sub, {key_.end, start()}), size_})};
    return reduce({reducer, {key}, substitute(term, {{key_.index, var(key.index)}})},
                  call_.location());
  }

  /// Adds a stage over the indices that `value` uses, and gives a read of it.
  Expr define(const std::string& name, const Expr& value) {
    std::vector<Symbol> indices;
    for (const Binder& binder : call_.stage.indices) {
      indices.push_back(binder.index);
    }
    indices.insert(indices.end(), {block_, key_.index});
    std::erase_if(indices, [&](const Symbol& index) { return !uses(value, index); });
    Stage& stage = add_function(call_.pipeline, position_of(call_.pipeline, call_.stage), name,
                                indices, value);
    stage.name = name;
    stage.location = call_.location();
    if (value.op() == Op::Reduce) {
      reducing_stages.push_back(&stage);
    }
    std::vector<Expr> subscripts;
    std::ranges::transform(indices, std::back_inserter(subscripts), var);
    return access(stage.tensor, std::move(subscripts));
  }

 private:
  Expr start() const { return make(Op::Mul, {var(block_), size_}); }

  const Call& call_;
  Expr size_;
  Symbol block_;
  Binder key_;
};

/// In a block whose scores are all -inf, the weights must be 0.
Expr weight_in_block(const Expr& score, const Expr& maximum) {
  const Expr is_empty = make(Op::Equal, {maximum, identity_of(Op::Max, maximum.type())});
  const Expr shift = make(Op::If, {is_empty, constant(maximum.type(), 0), maximum});
  return make(Op::Exp, {make(Op::Sub, {score, shift})});
}

}  // namespace

std::vector<std::string> block_stage_names(const std::string& block, const SoftmaxSums& softmax) {
  std::vector<std::string> names{block + "_max", block + "_exp"};
  for (const WeightedSum& sum : softmax.sums) {
    std::string name = block + "_" + sum.holder;
    for (int number = 2; std::ranges::count(names, name) > 0; ++number) {
      name = fmt::format("{}_{}_{}", block, sum.holder, number);
    }
    names.push_back(name);
  }
  return names;
}

bool can_take_blocks(const Program& program, const Binder& key) {
  IndexForm form(program);
  return !may_saturate(form.index(key.begin)) && !may_saturate(form.index(key.end));
}

BlockMerge add_block_stages(const Call& call, const Mentions& mentions) {
  const SoftmaxSums softmax = checked_sums(call, mentions);
  const std::vector<std::string> names = block_stage_names(call.name(0).text, softmax);
  check_names(call, softmax, names);

  BlockWriter writer(call, softmax.key);
  const Expr score = writer.relative(softmax.score);
  const Expr maximum = writer.define(names[0], writer.over_block(Reducer::Max, score));
  const Expr weight = writer.define(names[1], weight_in_block(score, maximum));
  OwnReduction merge{Reducer::Max, {writer.blocks()}, maximum, boolean(true), softmax.maximum};
  for (const WeightedSum& sum : softmax.sums) {
    const Expr term = replace(writer.relative(sum.term), [&](const Expr& node) {
      return node.symbol() == softmax.weight ? weight : Expr();
    });
    const std::string& name = names[2 + merge.rescaled.size()];
    merge.rescaled.push_back(
        {sum.result, writer.define(name, writer.over_block(Reducer::Sum, term))});
  }
  return {softmax.value, std::move(merge), writer.reducing_stages};
}

void check_online_softmax(const Pipeline& pipeline) {
  for (const Stage& stage : pipeline.stages) {
    if (is_online_softmax(stage) && has_sparse_tensors(pipeline)) {
      const Stage* maximum = find_definition(pipeline, stage.reduction->body.symbol());
      throw Error(maximum != nullptr ? maximum->location : stage.location,
                  "`online_softmax` does not apply in a kernel with sparse tensors",
                  "remove it, or store them densely");
    }
  }
}

}  // namespace weft::schedule
