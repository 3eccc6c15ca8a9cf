#include "autosched/sparse/block_tiles.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <optional>

#include "autosched/sparse/operand_reading.h"
#include "ir/index/arithmetic.h"
#include "ir/traverse.h"

namespace weft::autosched {
namespace {

using namespace ir;
using Operand = Traversal::Operand;

/// A copy has a flag for each element of its blocks, so it pays only if few are empty.
constexpr double least_fill = 0.75;
constexpr int64_t most_side = 16;
constexpr int64_t tile_vectors = 8;

struct Blocks {
  int64_t rows = 1;
  int64_t columns = 1;
  bool are_copied = false;
};

/// The one sparse operand, if the outer two loops are just its rows and then its columns.
const Operand* walked_matrix(const Setting& setting, const StagePlan& plan) {
  const std::vector<Operand>& operands = plan.traversal.operands;
  const auto is_sparse = [&](const Operand& one) {
    return format_of(setting, one.tensor).has_value();
  };
  if (std::ranges::count_if(operands, is_sparse) != 1) {
    return nullptr;
  }
  const Operand& matrix = *std::ranges::find_if(operands, is_sparse);
  const schedule::Stage& stage = plan.stage();
  const auto loop_at = [&](size_t depth) {
    return index_var(stage.loops[plan.ordering.steps[depth].axis].variable);
  };
  // A loop that does not start at 0 would be split across the blocks.
  const bool is_aligned = as_integer(stage.reduction->binders.front().begin) == 0 &&
                          std::ranges::all_of(setting.model.estimates.region(stage),
                                              [](const Range& range) { return range.first == 0; });
  return is_aligned && matrix.is_read_by_terms &&
                 matrix.access.args() == std::vector{loop_at(0), loop_at(1)}
             ? &matrix
             : nullptr;
}

std::optional<Blocks> blocks_of(const Tensor& tensor, const Statistics& statistics,
                                bool has_columns) {
  const std::vector<LevelFormat>& levels = tensor.format->levels;
  if (levels.size() == 4 && levels[0].dimension == 0 && levels[0].part == IndexPart::Block &&
      levels[1].part == IndexPart::Block) {
    const Blocks own{levels[0].block, levels[1].block};
    return std::max(own.rows, own.columns) <= most_side ? std::optional(own) : std::nullopt;
  }
  // With columns of its own the product has its lanes already, and would test each flag alone.
  if (!tensor.is_const || has_columns || levels[0].kind != LevelKind::Dense) {
    return std::nullopt;
  }
  for (const int64_t side : {8, 4}) {
    const auto count = statistics.blocks.find(side);
    if (count != statistics.blocks.end() && count->second > 0 &&
        statistics.entries.likely >=
            least_fill * count->second * static_cast<double>(side * side)) {
      return Blocks{side, side, true};
    }
  }
  return std::nullopt;
}

bool is_plain_product(const Setting& setting, const StagePlan& plan) {
  const schedule::Stage& stage = plan.stage();
  const std::vector<Ordering::Step>& steps = plan.ordering.steps;
  const auto reduces = [&](size_t depth) { return plan.traversal.axes[steps[depth].axis].reduces; };
  return stage.reduction && stage.reduction->binders.size() == 1 && !stage.strict &&
         stage.reduction->reducer != Reducer::Any && plan.traversal.value_bytes >= 4 &&
         !contains(stage.reduction->body, Op::Reduce) && !format_of(setting, stage.tensor) &&
         plan.pinned == 0 && plan.host == nullptr && plan.guests.empty() &&
         (steps.size() == 2 || steps.size() == 3) && reduces(1);
}

}  // namespace

bool write_block_tiles(const Model& model, const Keepings& keepings, const StagePlan& plan,
                       ChainWriter& chain) {
  const Setting setting{model, keepings};
  const Operand* matrix = is_plain_product(setting, plan) ? walked_matrix(setting, plan) : nullptr;
  if (matrix == nullptr || model.pipeline.program.tensor(matrix->tensor).role != Role::Input) {
    return false;
  }
  const std::vector<Ordering::Step>& steps = plan.ordering.steps;
  const std::optional<Blocks> blocks = blocks_of(model.pipeline.program.tensor(matrix->tensor),
                                                 matrix->statistics, steps.size() == 3);
  if (!blocks || !model.decide(plan.stage(), "blocks", true, true)) {
    return false;
  }
  if (blocks->are_copied) {
    chain.add("convert", {matrix->tensor.name(),
                          ChainWriter::Function{"bsr", {blocks->rows, blocks->columns}}});
  }
  const auto name_at = [&](size_t depth) { return plan.traversal.axes[steps[depth].axis].name; };
  const std::string i = name_at(0);
  const std::string j = name_at(1);
  const std::string row = chain.fresh_loop(i + "_in_block");
  const std::string column = chain.fresh_loop(j + "_in_block");
  chain.add("split", {i, i, row, blocks->rows}).add("split", {j, j, column, blocks->columns});
  if (steps.size() == 2) {
    chain.add("reorder", {i, j, row, column}).add("unroll", {row}).add("vectorize", {column});
  } else {
    const int64_t lanes = model.machine.lanes(plan.traversal.value_bytes);
    const auto vectors =
        std::bit_floor<uint64_t>(std::max<int64_t>(tile_vectors / blocks->rows, 1));
    chain.add("reorder", {i, name_at(2), j, row, column})
        .add("unroll", {column})
        .add("unroll", {row})
        .add("vectorize", {name_at(2), lanes * static_cast<int64_t>(vectors)});
  }
  if (plan.ordering.sharing == Ordering::Sharing::Elements) {
    chain.add("parallel", {i});
  }
  chain.because(fmt::format("`{}` is taken a block of {} x {} at a time", matrix->tensor.name(),
                            blocks->rows, blocks->columns));
  return true;
}

}  // namespace weft::autosched
