#include "autosched/gpu/attention.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "autosched/dense/attention.h"
#include "autosched/dense/weighted_means.h"
#include "autosched/gpu/patterns.h"
#include "autosched/gpu/products.h"
#include "ir/traverse.h"
#include "schedule/online_softmax.h"
#include "schedule/plan.h"

namespace weft::autosched::gpu {
namespace {

using schedule::Stage;

/// Fewer queries have so few scores that storing them costs little, and more blocks can share them.
constexpr int64_t least_queries = 16;
constexpr int64_t least_columns = 16;
constexpr int64_t most_columns = 128;
constexpr int64_t keys = 64;
/// The results of a block: 16 for each thread, beside as many maxima, totals and partial sums.
constexpr int64_t results = 16 * usual_block;

struct Site {
  WeightedMean mean;
  std::string block;  // The loop over the blocks of keys.
  Span queries;
  Span columns;
};

int64_t extent_of(const Model& model, const Stage& stage, const WeightedMean& mean,
                  const ir::Symbol& index) {
  return model.estimates
      .region(stage)[std::ranges::find(mean.indices, index) - mean.indices.begin()]
      .extent();
}

std::optional<Site> site_of(const Model& model, const Stage& stage, const WeightedMean& mean) {
  if (mean.queries.empty() || mean.columns.empty() || mean.columns.back() != mean.indices.back()) {
    return std::nullopt;
  }
  const auto extent = [&](const ir::Symbol& index) { return extent_of(model, stage, mean, index); };
  const ir::Symbol query = std::ranges::max(mean.queries, {}, extent);
  const ir::Symbol& column = mean.columns.back();
  if (!model.decide(stage, "online softmax",
                    extent(query) >= least_queries && extent(column) >= least_columns, true)) {
    return std::nullopt;
  }
  // Idle columns cost more than computing the scores once more for further ones.
  const bool is_known = model.estimates.region(stage).back().unknowns == 0;
  const int64_t columns = std::clamp(power_of_two_above(extent(column)), least_columns,
                                     most_columns / (is_known ? 1 : 2));
  const int64_t queries = std::clamp(power_of_two_above(extent(query)), least_queries,
                                     std::min(results / columns, keys));
  return Site{mean, "", {query.name(), queries}, {column.name(), columns}};
}

class AttentionWriter {
 public:
  /// The draft's pipeline has the stages that the directive makes.
  AttentionWriter(Draft& draft, const Site& site)
      : draft_(draft), model_(draft.model), site_(site), mean_(site.mean) {}

  void write() {
    const auto& stages = model_.pipeline.stages;
    const Names made = block_stage_names(site_.block, mean_.softmax);
    std::vector<const Stage*> inside;
    for (const Stage& stage : stages) {
      if (mean_.scores.contains(stage.name) || std::ranges::count(made, stage.name) > 0) {
        inside.push_back(&stage);
        on_chip_.insert(stage.tensor);
      }
    }
    const Stage& merge = *std::ranges::find(stages, mean_.stage, &Stage::name);
    draft_.loops_of(merge).add("online_softmax", {site_.block, keys});
    Cuts cuts = cover({site_.queries, site_.columns}, 1, usual_block);
    for (const Stage* stage : inside) {
      const Task task = task_of(*stage);
      const bool is_score = mean_.scores.contains(stage->name);
      Loops& loops = draft_.loops_of(*stage).add("compute_at", {mean_.stage, site_.block});
      if (is_score || !stage->reduction) {
        loops.add("store_in", {"shared"});
      }
      if (is_score || pattern_of(model_, task) != Pattern::Product) {
        write_loops(draft_, task);
      } else if (const Cuts own = write_product(draft_, task); is_whole_tile(own)) {
        cuts = own;
      }
    }
    write_merge(merge, cuts);
  }

 private:
  bool is_whole_tile(const Cuts& cuts) const {
    const auto is_whole = [](const Cut& cut, const Span& span) {
      return cut.loop == span.loop && cut.span() == span.extent;
    };
    return std::ranges::equal(cuts, Spans{site_.queries, site_.columns}, is_whole) &&
           cuts.front().threads * cuts.back().threads == usual_block;
  }

  /// With the cuts of the product of weights and values, the sums of that stay in registers.
  void write_merge(const Stage& stage, const Cuts& cuts) {
    const Nest nest = whole_task(model_, stage).nest;
    Names outer = names_of(nest, element_axes(nest));
    for (const Cut& cut : cuts) {
      if (std::ranges::count(outer, cut.loop) == 0) {
        outer.push_back(cut.loop);
      }
    }
    Loops& loops = draft_.loops_of(stage);
    const Loops::Tile tile = loops.tile(cuts);
    loops.finish({}, outer, Names{site_.block} + tile.threads + tile.copies);
    loops.because(fmt::format("an online softmax holds {} x {} scores at a time",
                              site_.queries.extent, keys));
  }

  /// What one block of keys leaves to a stage.
  Task task_of(const Stage& stage) const {
    std::map<std::string, int64_t> counts{{site_.queries.loop, site_.queries.extent},
                                          {site_.columns.loop, site_.columns.extent},
                                          {mean_.softmax.key.index.name(), keys}};
    const auto score = mean_.scores.find(stage.name);
    const auto count_of = [&](size_t d) -> int64_t {
      Names names{stage.loops[d].variable.name()};
      if (score != mean_.scores.end()) {
        names.clear();
        for (const ir::Symbol& variable : free_variables(score->second.arg(d))) {
          names.push_back(variable.name());
        }
      }
      const auto found = std::ranges::find_if(
          names, [&](const std::string& name) { return counts.contains(name); });
      return found != names.end() ? counts.at(*found) : 1;
    };
    std::vector<Extent> extents =
        model_.estimates.loop_extents(stage, model_.estimates.region(stage));
    for (size_t d = 0; d < (score != mean_.scores.end() ? stage.indices.size() : extents.size());
         ++d) {
      extents[d] = {count_of(d)};
    }
    const StorageOf tile_of = [&](const ir::Symbol& tensor) {
      Storage own;
      for (size_t d = 0; d < stage.indices.size(); ++d) {
        own.region.push_back({0, static_cast<double>(extents[d].count - 1)});
      }
      return tensor == stage.tensor ? std::optional(own) : std::nullopt;
    };
    return {describe_nest(model_.estimates, stage, extents, 0, tile_of), {Team::Block}, on_chip_};
  }

  Draft& draft_;
  const Model& model_;
  const Site& site_;
  const WeightedMean& mean_;
  std::set<ir::Symbol> on_chip_;
};

}  // namespace

schedule::Schedule schedule_attention(const Attempt& attempt, const Model& model,
                                      const Written& written) {
  const Request& request = model.request;
  std::vector<Site> sites;
  schedule::Schedule rewrites;
  schedule::Schedule result;
  int number = 1;
  for (const WeightedMean& mean : find_weighted_means(request.program, written)) {
    const auto stage = std::ranges::find(model.pipeline.stages, mean.stage, &Stage::name);
    std::optional<Site> site = stage != model.pipeline.stages.end() && !stage->is_gathered
                                   ? site_of(model, *stage, mean)
                                   : std::nullopt;
    if (!site) {
      continue;
    }
    site->block = fresh_block_name(model.pipeline, number);
    ChainWriter(*stage).add("online_softmax", {site->block, keys}).append_to(rewrites);
    for (const Stage& score : model.pipeline.stages) {
      if (mean.scores.contains(score.name) && !score.reduction) {
        ChainWriter(score)
            .add("compute_inline")
            .because("shared memory is dearer than arithmetic")
            .append_to(result);
      }
    }
    sites.push_back(std::move(*site));
  }
  if (sites.empty()) {
    return {};
  }
  rewrites.chains.insert(rewrites.chains.end(), result.chains.begin(), result.chains.end());
  const schedule::Pipeline pipeline = sketch(request.program, rewrites, request.check_element);
  const Model rewritten(request, pipeline, attempt.assumptions, attempt.variant);
  Draft draft(rewritten);
  for (const Site& site : sites) {
    AttentionWriter(draft, site).write();
  }
  draft.append_to(result);
  return result;
}

}  // namespace weft::autosched::gpu
