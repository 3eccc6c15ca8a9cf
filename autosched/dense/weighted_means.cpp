#include "autosched/dense/weighted_means.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <set>
#include <utility>

#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/online_softmax.h"
#include "schedule/reads.h"
#include "schedule/recurrence/cycles.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// Those outside any reduction.
std::vector<Expr> reads_in(const Expr& expr) {
  std::vector<Expr> reads;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Access) {
      reads.push_back(node);
    }
    return node.op() != Op::Reduce;
  });
  return reads;
}

class Finder {
 public:
  Finder(const schedule::Pipeline& pipeline, const Written& written)
      : pipeline_(pipeline), written_(written) {
    for (const Stage& stage : pipeline.stages) {
      for (const Symbol& tensor : tensors_read(stage)) {
        readers_[tensor].insert(stage.tensor);
      }
      if (is_free(stage) && is_on_demand(pipeline, stage)) {
        temporaries_[stage.tensor] = &stage;
      }
    }
  }

  std::optional<WeightedMean> at(const Stage& stage) {
    std::optional<schedule::SoftmaxSums> softmax =
        is_free(stage) ? find_softmax_sums(pipeline_, stage) : std::nullopt;
    if (!softmax || contains(softmax->score, Op::Reduce) ||
        !schedule::can_take_blocks(pipeline_.program, softmax->key)) {
      return std::nullopt;
    }
    WeightedMean mean{stage.name, {}, std::move(*softmax)};
    classify_indices(stage, mean);
    std::set<Symbol> absorbed = mean.softmax.unfolded;
    absorbed.insert(stage.tensor);
    if (mean.columns.empty() || !add_scores(mean.softmax.score, mean, absorbed) ||
        !is_closed(mean, absorbed)) {
      return std::nullopt;
    }
    for (const Symbol& tensor : absorbed) {
      temporaries_.erase(tensor);
    }
    return mean;
  }

 private:
  bool is_free(const Stage& stage) const {
    return stage.kind == schedule::StageKind::Definition && written_.is_untouched(stage) &&
           !written_.is_named(stage.name) && !written_.is_named(stage.name + ".reduction(0)");
  }

  static void classify_indices(const Stage& stage, WeightedMean& mean) {
    const schedule::SoftmaxSums& softmax = mean.softmax;
    std::vector<Expr> values;
    for (const schedule::WeightedSum& sum : softmax.sums) {
      std::ranges::copy(reads_in(sum.term), std::back_inserter(values));
    }
    const auto selects_value = [&](const Symbol& index, const Symbol& beside) {
      return std::ranges::any_of(values, [&](const Expr& read) {
        return uses(read, index) && uses(read, beside) && uses(read, softmax.key.index);
      });
    };
    std::vector<Symbol> rows;
    for (const Binder& binder : stage.indices) {
      const Symbol& index = mean.indices.emplace_back(binder.index);
      if (uses(softmax.score, index) || uses(softmax.key.begin, index) ||
          uses(softmax.key.end, index)) {
        rows.push_back(index);
      } else if (selects_value(index, index)) {
        mean.columns.push_back(index);
      }
    }
    std::ranges::copy_if(rows, std::back_inserter(mean.queries), [&](const Symbol& row) {
      return mean.columns.empty() || !selects_value(row, mean.columns.back());
    });
  }

  bool is_read_only_by(const Symbol& tensor, const std::set<Symbol>& readers) const {
    return std::ranges::includes(readers, readers_.at(tensor));
  }

  /// Takes in the temporaries that `score` reads for each key and row. Fails if a costly one is
  /// needed elsewhere, since it is then stored whole anyway.
  bool add_scores(const Expr& score, WeightedMean& mean, std::set<Symbol>& absorbed) const {
    for (const Expr& read : reads_in(score)) {
      const auto found = temporaries_.find(read.symbol());
      const auto is_used = [&](const Symbol& index) { return uses(read, index); };
      if (found == temporaries_.end() || !is_used(mean.softmax.key.index) ||
          std::ranges::none_of(mean.queries.empty() ? mean.indices : mean.queries, is_used) ||
          mean.scores.contains(read.symbol().name())) {
        continue;
      }
      const Stage& stage = *found->second;
      if (is_read_only_by(stage.tensor, absorbed)) {
        absorbed.insert(stage.tensor);
        mean.scores[stage.name] = read;
      } else if (contains(stage.value, Op::Reduce)) {
        return false;
      }
      Substitution subscripts;
      for (size_t d = 0; d < stage.indices.size(); ++d) {
        subscripts[stage.indices[d].index] = read.arg(d);
      }
      if (mean.scores.contains(stage.name) &&
          !add_scores(substitute(stage.value, subscripts), mean, absorbed)) {
        return false;
      }
    }
    return true;
  }

  /// Whether the stages that the rewrite replaces are then dead.
  bool is_closed(const WeightedMean& mean, const std::set<Symbol>& absorbed) const {
    const schedule::SoftmaxSums& softmax = mean.softmax;
    return std::ranges::all_of(absorbed, [&](const Symbol& tensor) {
      const bool is_in_terms = std::ranges::any_of(
          softmax.sums, [&](const schedule::WeightedSum& sum) { return uses(sum.term, tensor); });
      return tensor.name() == mean.stage ||
             (temporaries_.contains(tensor) && is_read_only_by(tensor, absorbed) &&
              !uses(softmax.value, tensor) &&
              (!is_in_terms || mean.scores.contains(tensor.name())));
    });
  }

  const schedule::Pipeline& pipeline_;
  const Written& written_;
  std::map<Symbol, std::set<Symbol>> readers_;
  std::map<Symbol, const Stage*> temporaries_;
};

}  // namespace

std::vector<WeightedMean> find_weighted_means(const Program& program, const Written& written) {
  schedule::Pipeline pipeline = schedule::build_stages(program);
  const auto has_exp = [](const Stage& stage) { return contains(stage.value, Op::Exp); };
  auto stage = std::ranges::find_if(pipeline.stages, has_exp);
  if (stage == pipeline.stages.end() || has_sparse_tensors(pipeline)) {
    return {};
  }
  mark_recurrences(pipeline);
  Finder finder(pipeline, written);
  std::vector<WeightedMean> means;
  for (; stage != pipeline.stages.end(); ++stage) {
    if (std::optional<WeightedMean> mean = finder.at(*stage)) {
      means.push_back(std::move(*mean));
    }
  }
  return means;
}

}  // namespace weft::autosched
