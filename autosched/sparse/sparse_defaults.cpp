#include "autosched/sparse/sparse_defaults.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "autosched/base/chain_writer.h"
#include "autosched/base/written_part.h"
#include "autosched/sparse/inline_choice.h"
#include "autosched/sparse/loop_order.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/mentions.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Pipeline;
using schedule::Schedule;
using schedule::Stage;
using schedule::StageKind;

/// Vectors in the register tile of a dense row.
constexpr int64_t tile_vectors = 4;

bool is_sparse_index(const std::vector<SparseOperand>& operands, const Symbol& index) {
  return std::ranges::any_of(operands, [&](const SparseOperand& one) { return one.uses(index); });
}

bool has_dense_level_for(const std::vector<SparseOperand>& operands, const Symbol& index) {
  return std::ranges::any_of(operands, [&](const SparseOperand& one) {
    const LevelFormat& top = one.format.levels.front();
    return top.kind == LevelKind::Dense && uses(one.subscripts[top.dimension], index);
  });
}

bool steers_a_range(const Stage& stage, const Symbol& index) {
  return std::ranges::any_of(all_indices(stage), [&](const Binder& binder) {
    return uses(binder.begin, index) || uses(binder.end, index);
  });
}

/// Whether its directives have left all choices open.
bool is_untouched(const Stage& stage) {
  return !stage.strict && !stage.accumulate && !stage.prepared && !stage.store_at &&
         stage.folds.empty() && stage.packs.empty() && stage.prefetches.empty() &&
         std::ranges::equal(stage.loops, all_indices(stage), {}, &schedule::Loop::variable,
                            &Binder::index);
}

bool has_range_from_data(const Expr& reduction) {
  return std::any_of(reduction.args().begin(), reduction.args().end() - 1,
                     [](const Expr& bound) { return bound->reads_memory; });
}

/// Whether the sparse tensors that a reduction reads have at least two of its free indices.
bool is_sparse_product(const Pipeline& planned, const Expr& reduction) {
  const std::set<Symbol> free = free_variables(reduction);
  std::set<Symbol> found;
  walk(reduction, [&](const Expr& node) {
    const Stage* definition =
        node.op() == Op::Access ? find_definition(planned, node.symbol()) : nullptr;
    if (node.op() == Op::Access && (planned.program.tensor(node.symbol()).format ||
                                    (definition != nullptr && definition->is_mostly_fill))) {
      for (const Expr& subscript : node.args()) {
        if (subscript.op() == Op::Var && free.contains(subscript.symbol())) {
          found.insert(subscript.symbol());
        }
      }
    }
    return true;
  });
  return found.size() >= 2;
}

/// Whether a definition that is or will be sparse may have entries that its reduction does not.
bool is_united_with_more(const Pipeline& planned, const Stage& stage) {
  if (!stage.reduction || stage.value.op() == Op::Read || !stage.is_mostly_fill) {
    return false;
  }
  return planned.program.tensor(stage.tensor).format ? !stage.reduction->touched
                                                     : is_on_demand(planned, stage);
}

class SparseScheduler {
 public:
  SparseScheduler(const Program& program, const Schedule& written, const Target& target,
                  const schedule::ElementChecker& check_element)
      : program_(program), target_(target), check_element_(check_element), result_{written.chains} {
    const std::vector<schedule::Segment> segments = segments_of(written);
    named_ = names_in(segments);
    const schedule::Mentions mentions = mentions_of(segments);
    placed_ = mentions.placed;
    for (const schedule::Segment& segment : segments) {
      if (segment.has("auto") && !mentions.hosts.contains(segment.stage)) {
        asking_.insert(segment.stage);
      }
    }
  }

  Schedule run() {
    choose_inlining(program_, named_, result_);
    Pipeline pipeline = plan_at_root(program_, result_, check_element_);
    if (detach_reductions(pipeline)) {
      pipeline = plan_at_root(program_, result_, check_element_);
    }
    for (const Stage& stage : pipeline.stages) {
      const auto is_placed = [&](const Symbol& tensor) { return placed_.contains(tensor.name()); };
      if (is_on_demand(pipeline, stage) && std::ranges::any_of(tensors_read(stage), is_placed)) {
        placed_.insert(stage.name);
      }
    }
    std::vector<std::string> open;
    for (const Stage& stage : pipeline.stages) {
      if (is_open(stage)) {
        open.push_back(stage.name);
      }
    }
    for (const std::string& name : open) {
      const Stage* stage = find_stage(pipeline, name);
      if (stage == nullptr || sparse_operands(pipeline, *stage).empty()) {
        continue;
      }
      const bool was_sparse = pipeline.program.tensor(stage->tensor).format.has_value();
      ChainWriter chain(*stage);
      write_stage(pipeline, *stage, chain);
      chain.append_to(result_);
      // A new format gives the stage's readers a structure to follow.
      if (!was_sparse && pipeline.program.tensor(stage->tensor).format) {
        pipeline = plan_at_root(program_, result_, check_element_);
      }
    }
    return std::move(result_);
  }

 private:
  /// A stage that reads what the user placed is left to follow it there.
  bool is_open(const Stage& stage) const {
    return !stage.name.empty() && !stage.is_gathered && stage.recurrence == 0 &&
           (!named_.contains(stage.name) ||
            (asking_.contains(stage.name) && is_untouched(stage))) &&
           !named_.contains(stage.name + ".reduction(0)") && stage.relations.empty() &&
           std::ranges::count(stage.loops, LoopKind::Serial, &schedule::Loop::kind) ==
               std::ssize(stage.loops) &&
           !placed_.contains(stage.name);
  }

  /// A sparse matrix product needs its own loop order, so one that shares its definition with a sum
  /// or with another reduction, as in `A B + C`, becomes a stage.
  bool detach_reductions(Pipeline& planned) {
    bool changed = false;
    for (const Stage& written : schedule::build_stages(program_).stages) {
      const Stage* stage = written.name.empty() ? nullptr : find_stage(planned, written.name);
      const std::vector<Expr> reductions = reductions_of(written);
      if (stage == nullptr || stage->kind != StageKind::Definition || !is_open(*stage) ||
          std::ranges::any_of(reductions, has_range_from_data) ||
          (reductions.size() == 1 && !is_united_with_more(planned, *stage))) {
        continue;
      }
      for (size_t n = 0; n < reductions.size(); ++n) {
        const std::string name = fmt::format("{}.reduction({})", stage->name, n);
        if (!named_.contains(name) && is_sparse_product(planned, reductions[n])) {
          ChainWriter({.name = name, .location = stage->location})
              .add("compute_root")
              .append_to(result_);
          changed = true;
        }
      }
    }
    return changed;
  }

  void write_stage(Pipeline& pipeline, const Stage& stage, ChainWriter& chain) const {
    const std::vector<SparseOperand> operands = sparse_operands(pipeline, stage);
    const std::vector<size_t> order = walking_order(stage, operands);
    const Stage* host = masking_reader(pipeline, stage);
    if (host != nullptr) {
      const size_t innermost = walking_order(*host, sparse_operands(pipeline, *host)).back();
      chain.add("compute_at", {host->name, host->loops[innermost].variable.name()});
    } else {
      chain.add("compute_root");
      write_format(pipeline, stage, operands, order, chain);
    }
    const std::vector<size_t> nested = write_order(pipeline, stage, operands, order, chain);
    if (host == nullptr && stage.block == nullptr && !nested.empty() &&
        !stage.loops[nested.front()].reduces) {
      chain.add("parallel", {stage.loops[nested.front()].variable.name()});
    }
  }

  /// The one stage that reads a dense computation, if it does so entry by entry under its mask.
  const Stage* masking_reader(const Pipeline& pipeline, const Stage& stage) const {
    const bool is_dense = !contains(stage.value, Op::Stored) &&
                          !(stage.reduction && contains(stage.reduction->where, Op::Stored));
    if (!is_on_demand(pipeline, stage) || !is_dense || !contains(stage.where, Op::Stored) ||
        pipeline.program.tensor(stage.tensor).format) {
      return nullptr;
    }
    std::vector<const Stage*> readers;
    for (const Stage& other : pipeline.stages) {
      if (tensors_read(other).contains(stage.tensor)) {
        readers.push_back(&other);
      }
    }
    if (readers.size() != 1 || !is_open(*readers[0]) || readers[0]->kind != StageKind::Definition ||
        readers[0]->reduction || readers[0]->loops.size() != stage.indices.size() ||
        readers[0]->loops.empty() || uses(readers[0]->where, stage.tensor) ||
        sparse_operands(pipeline, *readers[0]).empty()) {
      return nullptr;
    }
    const bool is_plain =
        std::ranges::all_of(reads_of(*readers[0]), [&](const schedule::Read& read) {
          return read.access.symbol() != stage.tensor ||
                 (read.binders.empty() &&
                  std::ranges::count(read.access.args(), Op::Var, &Expr::op) ==
                      std::ssize(read.access.args()));
        });
    return is_plain ? readers[0] : nullptr;
  }

  /// A temporary is stored sparsely if it is mostly one value and sparse operands give all its
  /// indices. A vector over dense rows is no larger than the operand already is.
  static void write_format(Pipeline& pipeline, const Stage& stage,
                           const std::vector<SparseOperand>& operands,
                           const std::vector<size_t>& order, ChainWriter& chain) {
    Tensor& tensor = pipeline.program.tensors.at(stage.tensor);
    const bool is_masked = contains(stage.where, Op::Stored);
    if (tensor.format || stage.indices.empty() || !is_on_demand(pipeline, stage) ||
        stage.block != nullptr || !(stage.is_mostly_fill || is_masked) ||
        !std::ranges::all_of(stage.indices,
                             [&](const Binder& b) { return is_sparse_index(operands, b.index); })) {
      return;
    }
    Format format;
    std::vector<ChainWriter::Argument> levels;
    std::vector<int64_t> dimensions;
    for (const size_t loop : order) {
      if (loop < stage.indices.size()) {
        const bool is_dense =
            levels.empty() && has_dense_level_for(operands, stage.indices[loop].index);
        format.levels.push_back(
            {is_dense ? LevelKind::Dense : LevelKind::Compressed, static_cast<int>(loop)});
        levels.emplace_back(is_dense ? "dense" : "compressed");
        dimensions.push_back(static_cast<int64_t>(loop));
      }
    }
    if (format.levels.back().kind == LevelKind::Dense) {
      return;
    }
    if (!std::ranges::is_sorted(dimensions)) {
      levels.emplace_back(ChainWriter::Function{"order", dimensions});
    }
    if (std::ranges::any_of(operands,
                            [](const auto& one) { return one.format.index_type == Scalar::I64; })) {
      levels.emplace_back("i64");
    }
    chain.add("format", levels);
    tensor.format = format;
  }

  /// Gives the loops as they end up nested.
  std::vector<size_t> write_order(const Pipeline& pipeline, const Stage& stage,
                                  const std::vector<SparseOperand>& operands,
                                  std::vector<size_t> order, ChainWriter& chain) const {
    const auto is_dense = [&](size_t loop) {
      const Symbol& index = stage.loops[loop].variable;
      return !is_sparse_index(operands, index) && !steers_a_range(stage, index);
    };
    const bool is_definition = stage.kind == StageKind::Definition;
    const size_t last = stage.indices.size() - 1;
    std::optional<size_t> vector;
    if (is_definition && !stage.indices.empty() && is_dense(last) &&
        !pipeline.program.tensor(stage.tensor).format) {
      // Its outer part goes just outside the trailing reduction loops, which then fill a tile.
      vector = last;
      std::erase(order, last);
      const auto tile = std::find_if(order.rbegin(), order.rend(),
                                     [&](size_t loop) { return !stage.loops[loop].reduces; });
      order.insert(tile.base(), last);
    } else if (is_definition && stage.reduction && is_dense(order.back()) &&
               stage.loops[order.back()].reduces) {
      vector = order.back();
    }
    if (!std::ranges::is_sorted(order)) {
      std::vector<ChainWriter::Argument> names;
      for (const size_t loop : order) {
        names.emplace_back(stage.loops[loop].variable.name());
      }
      chain.add("reorder", names);
    }
    if (vector) {
      const Type type = stage.reduction ? stage.reduction->body.type() : stage.tensor.type();
      const int64_t lanes = target_.vector_bytes / std::max(type.bytes(), 4);
      const bool fills_tile = stage.reduction && vector == last;
      chain.add("vectorize",
                {stage.loops[*vector].variable.name(), lanes * (fills_tile ? tile_vectors : 1)});
    }
    return order;
  }

  const Program& program_;
  const Target& target_;
  const schedule::ElementChecker& check_element_;
  Schedule result_;
  std::set<std::string> named_;
  std::set<std::string> placed_;
  std::set<std::string> asking_;  // Their chains end in `auto()`.
};

}  // namespace

Schedule add_sparse_defaults(const Program& program, const Schedule& written, const Target& target,
                             const schedule::ElementChecker& check_element) {
  if (std::ranges::none_of(program.tensors,
                           [](const auto& entry) { return entry.second.format.has_value(); })) {
    return written;
  }
  Schedule complete = SparseScheduler(program, written, target, check_element).run();
  for (const schedule::Specialization& special : written.specializations) {
    complete.specializations.push_back(
        {special.condition, add_sparse_defaults(program, special.schedule, target, check_element)});
  }
  return complete;
}

}  // namespace weft::autosched
