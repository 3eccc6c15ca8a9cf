#include "autosched/dense/attention.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>
#include <vector>

#include "autosched/base/chain_writer.h"
#include "autosched/dense/weighted_means.h"
#include "ir/index/polynomial.h"
#include "ir/traverse.h"
#include "schedule/online_softmax.h"
#include "schedule/plan.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Schedule;
using schedule::Stage;
using Names = std::vector<std::string>;

/// A longer block would get strides that are not constant.
constexpr int64_t most_keys = 512;

/// How the work of one weighted mean is cut up.
struct Blocking {
  std::string block;  // The loop over blocks of keys.
  int64_t keys = 0;
  /// Vector lanes run along this index. Neither the keys nor the values then need a transposed
  /// copy, and the maximum and the total need no step across lanes. None if there are too few
  /// queries.
  Symbol query;
  int64_t rows = 1;       // Queries in a strip.
  int64_t tile_rows = 1;  // Queries in a register tile of scores.
  int64_t lanes = 1;      // Of a register.
  bool has_lanes_on_columns = false;
};

std::vector<ChainWriter::Argument> arguments(const Names& names) {
  return {names.begin(), names.end()};
}

Names loops_of(const Stage& stage) {
  Names names;
  for (const schedule::Loop& loop : stage.loops) {
    names.push_back(loop.variable.name());
  }
  return names;
}

/// `names` with those of them that are in `last` moved to the end, in that order.
Names ending_with(Names names, const Names& last) {
  for (const std::string& name : last) {
    if (std::erase(names, name) > 0) {
      names.push_back(name);
    }
  }
  return names;
}

Extent extent_of(const Model& model, const Stage& stage, const WeightedMean& mean,
                 const Symbol& index) {
  const size_t dimension = std::ranges::find(mean.indices, index) - mean.indices.begin();
  const Range& range = model.estimates.region(stage)[dimension];
  return {range.extent(), range.unknowns};
}

/// Whether the values are contiguous along the last column index.
bool are_columns_contiguous(const WeightedMean& mean) {
  bool contiguous = true;
  for (const schedule::WeightedSum& sum : mean.softmax.sums) {
    walk(sum.term, [&](const Expr& node) {
      const size_t outer = node.op() == Op::Access ? node.args().size() : 0;
      for (size_t d = 0; d + 1 < outer; ++d) {
        contiguous = contiguous && !uses(node.arg(d), mean.columns.back());
      }
      return true;
    });
  }
  return contiguous;
}

/// The register tile of scores is up to three vectors of queries wide, and a strip holds two. The
/// scores and weights of a block take a quarter of the second cache.
Blocking choose_blocking(const Model& model, const Stage& stage, const WeightedMean& mean) {
  const int bytes = std::max(mean.softmax.score.type().bytes(), 4);
  Blocking blocking{.lanes = model.machine.lanes(bytes)};
  const int64_t lanes = blocking.lanes;
  int64_t queries = 1;
  for (const Symbol& index : mean.queries) {
    const int64_t count = extent_of(model, stage, mean, index).count;
    if (count >= std::max(queries, lanes / 2)) {
      queries = count;
      blocking.query = index;
    }
  }
  if (blocking.query) {
    const int64_t vectors = ceil_divide(queries, lanes);
    const int64_t across = vectors == 4 || vectors == 8 ? 2 : std::min<int64_t>(vectors, 3);
    const int64_t tiles = vectors <= 3 ? 1 : model.pick<int64_t>(stage, "queries", {2, 1, 4});
    blocking.tile_rows = across * lanes;
    blocking.rows = tiles * blocking.tile_rows;
  }
  const int64_t fitting = model.request.target.l2_bytes / 4 / (2 * blocking.rows * bytes);
  const int64_t strips = std::max<int64_t>(std::min(fitting, most_keys) / blocking.rows, 1);
  blocking.keys = blocking.rows *
                  model.pick<int64_t>(stage, "keys", {strips, (strips + 1) / 2, strips * 3 / 2});
  blocking.has_lanes_on_columns =
      !blocking.query || (are_columns_contiguous(mean) &&
                          extent_of(model, stage, mean, mean.columns.back()).count >= 2 * lanes);
  return blocking;
}

class AttentionWriter {
 public:
  /// `pipeline` has the stages that the directive makes.
  AttentionWriter(schedule::Pipeline& pipeline, const Target& target, const WeightedMean& mean,
                  const Blocking& blocking, Schedule& result)
      : pipeline_(pipeline),
        target_(target),
        mean_(mean),
        blocking_(blocking),
        query_(blocking.query ? blocking.query.name() : ""),
        result_(result) {}

  void write() {
    write_merge(*find_stage(pipeline_, mean_.stage));
    const Names made = block_stage_names(blocking_.block, mean_.softmax);
    for (const Stage& stage : pipeline_.stages) {
      const auto score = mean_.scores.find(stage.name);
      if (score == mean_.scores.end() && std::ranges::count(made, stage.name) == 0) {
        continue;
      }
      ChainWriter chain(stage);
      chain.add("compute_at", {mean_.stage, blocking_.block});
      if (!blocking_.query) {
        chain.add("auto").because("one block of keys at a time");
      } else if (score != mean_.scores.end()) {
        write_scores(stage, score->second, chain);
      } else {
        write_block_stage(stage, chain);
      }
      chain.append_to(result_);
    }
  }

 private:
  /// The rows of a register tile that is `vectors` wide.
  int64_t tile_height(int64_t vectors) const {
    return std::min<int64_t>((target_.vector_registers - vectors - 1) / vectors, 8);
  }

  void write_merge(const Stage& stage) {
    ChainWriter chain(stage);
    chain.add("online_softmax", {blocking_.block, blocking_.keys});
    Names outer;
    Names inner;
    for (const Symbol& index : mean_.indices) {
      const bool is_column = std::ranges::count(mean_.columns, index) > 0;
      if (index != blocking_.query) {
        (is_column ? inner : outer).push_back(index.name());
      }
    }
    if (blocking_.query) {
      outer.push_back(chain.fresh_loop("strip"));
      chain.add("split", {query_, outer.back(), query_, blocking_.rows});
      inner.insert(blocking_.has_lanes_on_columns ? inner.begin() : inner.end(), query_);
    }
    Names order = outer;
    order.push_back(blocking_.block);
    order.insert(order.end(), inner.begin(), inner.end());
    chain.add("reorder", arguments(order));
    for (size_t n = 1; n < outer.size(); ++n) {
      const std::string fused = chain.fresh_loop(n + 1 == outer.size() ? "task" : "batch");
      chain.add("fuse", {std::exchange(outer[0], fused), outer[n], fused});
    }
    if (!outer.empty()) {
      chain.add("parallel", {outer[0]});
    }
    chain.add("vectorize", {inner.back(), blocking_.lanes});
    chain.because(fmt::format("an online softmax holds {} x {} scores at a time", blocking_.rows,
                              blocking_.keys));
    chain.append_to(result_);
  }

  /// Stores the stage with `lanes` contiguous, just inside `rows`.
  static void write_layout(const Stage& stage, const std::string& rows, const std::string& lanes,
                           ChainWriter& chain) {
    Names indices = loops_of(stage);
    indices.resize(stage.indices.size());
    if (const Names order = ending_with(indices, {rows, lanes}); order != indices) {
      chain.add("layout", arguments(order));
    }
  }

  /// A register tile of `height` values of `rows` by `width` of `lanes`. The tiles of one range of
  /// `lanes` follow each other, so what they load as vectors stays in the first cache.
  static void write_tile(const Stage& stage, const std::string& rows, int64_t height,
                         const std::string& lanes, int64_t width, ChainWriter& chain) {
    Names last{chain.fresh_loop(lanes + "o"), chain.fresh_loop(rows + "o")};
    chain.add("tile", {lanes, rows, last[0], last[1], lanes, rows, width, height});
    Names order = loops_of(stage);
    order.insert(order.end(), last.begin(), last.end());
    for (const Binder& binder : stage.reduction->binders) {
      last.push_back(binder.index.name());
    }
    last.insert(last.end(), {rows, lanes});
    chain.add("reorder", arguments(ending_with(order, last)));
    chain.add("unroll", {rows}).add("vectorize", {lanes});
    chain.because(fmt::format("a register tile of {} x {}", height, width));
  }

  void write_along_queries(const Stage& stage, const std::string& key, const std::string& query,
                           ChainWriter& chain) const {
    Names last{key, query};
    if (stage.reduction) {
      // The block's whole width at once gives the additions enough to overlap.
      chain.add("reorder", arguments(ending_with(loops_of(stage), last))).add("vectorize", {query});
    } else {
      const std::string outer = chain.fresh_loop(query + "o");
      chain.add("split", {query, outer, query, blocking_.tile_rows});
      Names order = loops_of(stage);
      order.push_back(outer);
      chain.add("reorder", arguments(ending_with(order, last))).add("vectorize", {query});
    }
    chain.because("a lane for each query");
  }

  void write_scores(const Stage& stage, const Expr& read, ChainWriter& chain) const {
    const auto index_moved_by = [&](const Symbol& own) {
      const auto found =
          std::ranges::find_if(read.args(), [&](const Expr& arg) { return uses(arg, own); });
      return found != read.args().end() ? stage.indices[found - read.args().begin()].index
                                        : Symbol();
    };
    const Symbol query = index_moved_by(blocking_.query);
    const Symbol key = index_moved_by(mean_.softmax.key.index);
    if (!query || query == key) {
      chain.add("auto").because("one block of keys at a time");
      return;
    }
    write_layout(stage, key.name(), query.name(), chain);
    if (!stage.reduction) {
      write_along_queries(stage, key.name(), query.name(), chain);
      return;
    }
    const int64_t height = tile_height(blocking_.tile_rows / blocking_.lanes);
    write_tile(stage, key.name(), height, query.name(), blocking_.tile_rows, chain);
    std::set<Symbol> packed;
    walk(stage.reduction->body, [&](const Expr& node) {
      if (node.op() == Op::Access && uses(node, query) && !uses(node, key) &&
          !pipeline_.program.tensor(node.symbol()).is_hidden &&
          packed.insert(node.symbol()).second) {
        chain.add("pack", {node.symbol().name()});
      }
      return node.op() != Op::Access && node.op() != Op::Reduce;
    });
  }

  void write_block_stage(const Stage& stage, ChainWriter& chain) const {
    const Names loops = loops_of(stage);
    const std::string column = mean_.columns.back().name();
    if (std::find(loops.begin(), loops.end() - 1, column) == loops.end() - 1) {
      write_layout(stage, loops.back(), query_, chain);
      write_along_queries(stage, loops.back(), query_, chain);
    } else if (blocking_.has_lanes_on_columns) {
      const int64_t vectors = target_.vector_registers / 8;
      const int64_t height = blocking_.rows % tile_height(vectors) == 0 ? tile_height(vectors) : 4;
      write_layout(stage, query_, column, chain);
      write_tile(stage, query_, height, column, vectors * blocking_.lanes, chain);
    } else {
      write_layout(stage, column, query_, chain);
      write_tile(stage, column, 4, query_, blocking_.tile_rows, chain);
    }
  }

  schedule::Pipeline& pipeline_;
  const Target& target_;
  const WeightedMean& mean_;
  const Blocking& blocking_;
  std::string query_;
  Schedule& result_;
};

/// Nothing if that size gives the keys too, since few queries are then little work.
std::string size_of_queries(const Model& model, const Stage& stage, const WeightedMean& mean,
                            const Blocking& blocking) {
  const Symbol& query = blocking.query ? blocking.query : mean.queries.back();
  const Unknowns unknowns = extent_of(model, stage, mean, query).unknowns;
  Scope scope;
  for (const Range& range : model.estimates.region(stage)) {
    scope.emplace_back(mean.indices[scope.size()], range);
  }
  const Unknowns keys = model.sizes.range_of(mean.softmax.key.end, scope).unknowns;
  return keys == unknowns ? "" : model.sizes.only_size(unknowns);
}

}  // namespace

std::string fresh_block_name(const schedule::Pipeline& pipeline, int& number) {
  for (;; ++number) {
    const std::string name = number == 1 ? "block" : fmt::format("block{}", number);
    const bool is_taken = std::ranges::any_of(pipeline.program.tensors,
                                              [&](const auto& one) {
                                                return one.first.name().starts_with(name + "_");
                                              }) ||
                          std::ranges::any_of(pipeline.stages, [&](const Stage& stage) {
                            return std::ranges::count(loops_of(stage), name) > 0;
                          });
    if (!is_taken) {
      ++number;
      return name;
    }
  }
}

AttentionSchedule schedule_attention(const Model& model, const Written& written) {
  const Request& request = model.request;
  std::vector<std::pair<WeightedMean, Blocking>> sites;
  AttentionSchedule result;
  Schedule rewrites;
  int number = 1;
  for (WeightedMean& mean : find_weighted_means(request.program, written)) {
    const auto stage = std::ranges::find(model.pipeline.stages, mean.stage, &Stage::name);
    if (stage == model.pipeline.stages.end() || stage->is_gathered) {
      continue;
    }
    Blocking blocking = choose_blocking(model, *stage, mean);
    blocking.block = fresh_block_name(model.pipeline, number);
    ChainWriter(*stage).add("online_softmax", {blocking.block, blocking.keys}).append_to(rewrites);
    if (!mean.queries.empty()) {
      result.query_size = size_of_queries(model, *stage, mean, blocking);
    }
    sites.emplace_back(std::move(mean), std::move(blocking));
  }
  if (!sites.empty()) {
    schedule::Pipeline pipeline = sketch(request.program, rewrites, request.check_element);
    for (const auto& [mean, blocking] : sites) {
      AttentionWriter(pipeline, request.target, mean, blocking, result.schedule).write();
    }
  }
  return result;
}

}  // namespace weft::autosched
