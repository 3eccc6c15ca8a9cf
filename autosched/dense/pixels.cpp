#include "autosched/dense/pixels.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <ranges>

#include "autosched/nest/loop_writer.h"
#include "ir/traverse.h"
#include "schedule/reads.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// Of one stage, with the terms of its reduction, and of all the stages together.
constexpr double most_copies = 81;
constexpr double most_copies_in_all = 256;
constexpr int64_t most_planes = 16;
constexpr int64_t least_vectors_in_a_row = 4;
/// A producer with no more points than this is a table, which stays at root.
constexpr double most_table_points = 4096;
constexpr int64_t vectors_in_a_task = 64;

/// For each index of a stage, the index of the host that it equals in every read.
using Equals = std::vector<std::optional<size_t>>;

class PixelGroup {
 public:
  PixelGroup(const Model& model, const Freedoms& freedoms, const Stage& host)
      : model_(model), estimates_(model.estimates), freedoms_(freedoms), host_(host) {}

  bool find() {
    Equals own;
    for (size_t d = 0; d < host_.indices.size(); ++d) {
      own.emplace_back(d);
    }
    add(host_, std::move(own));
    // Readers come after their producers.
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      if (!wanted_.contains(stage.tensor)) {
        continue;
      }
      if (is_table_of_planes(stage)) {
        inlined_.push_back(&stage);
        wanted_.merge(tensors_read(stage));
      } else if (!is_table(stage) && !add_member(stage)) {
        return false;
      }
    }
    return stages_.size() > 1 && has_few_planes() &&
           estimates_.region(host_).back().extent() >= least_vectors_in_a_row * lanes() &&
           model_.decide(host_, "pixels in registers", true, true);
  }

  void write(schedule::Schedule& schedule) const {
    std::string site;
    std::vector<ChainWriter> chains;
    for (const Stage* stage : stages_) {
      ChainWriter& chain = chains.emplace_back(*stage);
      LoopWriter loops(*stage, chain);
      const std::string& row = stage->indices.back().index.name();
      std::vector<std::string> inner = planes_of(*stage);
      if (stage == &host_) {
        site = row;
        write_host(inner, loops);
        chain.because(
            fmt::format("{} pixels go through {} stages in registers", lanes(), stages_.size()));
      } else {
        chain.add("compute_at", {host_.name, site})
            .add("vectorize", {row})
            .because(fmt::format("needed only at the pixels of `{}`", host_.name));
      }
      for (const std::string& plane : inner) {
        chain.add("unroll", {plane});
      }
      if (stage != &host_ && !inner.empty()) {
        inner.push_back(row);
        loops.nest(inner);
      }
    }
    for (const Stage* stage : inlined_) {
      chains.emplace_back(*stage).add("compute_inline").because("a constant in each plane");
    }
    for (const ChainWriter& chain : std::views::reverse(chains)) {
      chain.append_to(schedule);
    }
  }

 private:
  void add(const Stage& stage, Equals equals) {
    stages_.push_back(&stage);
    equals_[&stage] = std::move(equals);
    wanted_.merge(tensors_read(stage));
  }

  std::vector<Extent> extents_of(const Stage& stage) const {
    return estimates_.index_extents(stage, estimates_.region(stage));
  }

  bool is_table(const Stage& stage) const {
    double points = 1;
    for (const Extent& extent : extents_of(stage)) {
      points *= extent.unknowns == 0 ? static_cast<double>(extent.count) : 2 * most_table_points;
    }
    return points <= most_table_points && points < volume(estimates_.region(host_)) / most_planes;
  }

  /// One that folds away once the planes are unrolled, as a shift for each of them does.
  bool is_table_of_planes(const Stage& stage) const {
    const auto is_in_group = [&](const auto& use) {
      return equals_.contains(use.reader) || std::ranges::count(inlined_, use.reader) > 0;
    };
    return is_table(stage) && volume(estimates_.region(stage)) <= most_planes &&
           freedoms_.at(&stage).may_move && !stage.reduction &&
           !contains(stage.value, Op::Reduce) &&
           std::ranges::all_of(estimates_.uses_of(stage.tensor), is_in_group);
  }

  Equals equals_in(const schedule::Readers::Use& use) const {
    Equals equals;
    for (const Expr& subscript : use.read.access.args()) {
      const auto& indices = use.reader->indices;
      const auto same = std::ranges::find(
          indices, subscript.op() == Op::Var ? subscript.symbol() : Symbol(), &Binder::index);
      equals.push_back(same != indices.end() ? equals_.at(use.reader)[same - indices.begin()]
                                             : std::nullopt);
    }
    return equals;
  }

  bool add_member(const Stage& stage) {
    const auto& uses = estimates_.uses_of(stage.tensor);
    if (!freedoms_.at(&stage).may_move || stage.indices.empty() ||
        std::ranges::any_of(uses, [&](const auto& use) { return !equals_.contains(use.reader); })) {
      return false;
    }
    Equals equals = equals_in(uses.front());
    for (const auto& use : uses) {
      std::ranges::transform(equals, equals_in(use), equals.begin(),
                             [](auto a, auto b) { return a == b ? a : std::nullopt; });
    }
    const size_t row = host_.indices.size() - 1;
    if (equals.back() != row || std::ranges::count(equals, row) > 1) {
      return false;
    }
    add(stage, std::move(equals));
    return true;
  }

  /// Whether every stage has this index of the host, so that its loop can be outside them all.
  bool is_shared(const std::optional<size_t>& index) const {
    return index && std::ranges::all_of(equals_, [&](const auto& entry) {
             return std::ranges::count(entry.second, index) > 0;
           });
  }

  /// By its place among all of the stage's indices, with those of its reduction.
  bool is_plane(const Stage& stage, size_t index) const {
    return index >= stage.indices.size() || !is_shared(equals_.at(&stage)[index]);
  }

  std::vector<std::string> planes_of(const Stage& stage) const {
    std::vector<std::string> names;
    for (size_t d = 0; d < stage.loops.size(); ++d) {
      if (is_plane(stage, d)) {
        names.push_back(stage.loops[d].variable.name());
      }
    }
    return names;
  }

  bool has_few_planes() const {
    double in_all = 0;
    for (const Stage* stage : stages_) {
      const std::vector<Extent> extents = extents_of(*stage);
      double copies = 1;
      for (size_t d = 0; d < extents.size(); ++d) {
        if (is_plane(*stage, d) && (extents[d].unknowns != 0 || extents[d].count > most_planes)) {
          return false;
        }
        copies *= is_plane(*stage, d) ? static_cast<double>(extents[d].count) : 1;
      }
      if (copies > most_copies || stage->loops.size() != extents.size()) {
        return false;
      }
      in_all += copies;
    }
    return in_all > static_cast<double>(stages_.size()) && in_all <= most_copies_in_all;
  }

  int64_t lanes() const {
    int widest = 1;
    for (const Stage* stage : stages_) {
      widest = std::max(widest, stage->tensor.type().bytes());
    }
    return model_.machine.lanes(widest);
  }

  void write_host(const std::vector<std::string>& planes, LoopWriter& loops) const {
    const std::string& row = host_.indices.back().index.name();
    std::vector<std::string> tasks;
    for (size_t d = 0; d + 1 < host_.indices.size(); ++d) {
      if (!is_plane(host_, d)) {
        tasks.push_back(host_.indices[d].index.name());
      }
    }
    if (const int64_t block = vectors_in_a_task * lanes();
        tasks.empty() || estimates_.region(host_).back().extent() > most_planes * block) {
      tasks.push_back(loops.split(row, "_block", block));
    }
    loops.vectorize(row, lanes(), false);
    std::vector<std::string> order = tasks;
    order.push_back(row);
    order.insert(order.end(), planes.begin(), planes.end());
    loops.nest(order);
    loops.share(tasks);
  }

  const Model& model_;
  const Estimates& estimates_;
  const Freedoms& freedoms_;
  const Stage& host_;
  std::vector<const Stage*> stages_;  // The host, and then each member after its readers.
  std::vector<const Stage*> inlined_;
  std::map<const Stage*, Equals> equals_;
  std::set<Symbol> wanted_;  // What they read.
};

}  // namespace

schedule::Schedule fuse_pixels(const Model& model, const Written& written) {
  schedule::Schedule schedule;
  if (has_sparse_tensors(model.pipeline)) {
    return schedule;
  }
  const Freedoms freedoms = find_freedoms(model.estimates, written);
  for (const Stage& stage : model.pipeline.stages) {
    const bool may_host = stage.kind == schedule::StageKind::Definition &&
                          model.pipeline.program.tensor(stage.tensor).role == Role::Output &&
                          written.is_untouched(stage) && freedoms.at(&stage).may_use_threads &&
                          !written.caution().covers(stage.name) && stage.recurrence == 0 &&
                          stage.block == nullptr && !stage.indices.empty();
    if (PixelGroup group(model, freedoms, stage); may_host && group.find()) {
      group.write(schedule);
    }
  }
  return schedule;
}

}  // namespace weft::autosched
