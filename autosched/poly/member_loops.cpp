#include "autosched/poly/member_loops.h"

#include <algorithm>
#include <ranges>

#include "autosched/base/written_part.h"
#include "autosched/nest/inner_schedule.h"
#include "ir/traverse.h"
#include "schedule/directive_arguments.h"
#include "schedule/mentions.h"
#include "schedule/reads.h"
#include "schedule/stage_queries.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

constexpr int64_t sparse_tile_vectors = 4;

/// The argument of the last `parallel` in a chain.
std::string parallel_loop_of(const schedule::Chain& chain) {
  for (const schedule::Directive& directive : std::views::reverse(chain.directives)) {
    if (directive.name.text == "parallel" || directive.name.text == "bundle") {
      return directive.arguments[0]->text;
    }
  }
  return {};
}

class MemberWriter {
 public:
  MemberWriter(const Model& model, const Outline& outline, const schedule::Schedule& written)
      : model_(model),
        outline_(outline),
        segments_(segments_of(written)),
        mentions_(mentions_of(segments_)) {}

  std::vector<MemberStep> steps() const {
    std::vector<MemberStep> steps;
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      if (is_open(stage)) {
        steps.push_back({&stage, settled_loops(stage), region_of(stage)});
      }
    }
    return steps;
  }

  void write(bool may_join, schedule::Schedule& schedule) {
    // Leaders come last in the pipeline, and decide first.
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      if (!is_open(stage)) {
        continue;
      }
      ChainWriter chain(stage);
      const auto joined = joined_.find(&stage);
      if (joined != joined_.end()) {
        chain.add("compute_with", {stage.compute_site.stage->name, joined->second});
      }
      const size_t before = schedule.chains.size();
      write_member(stage, joined == joined_.end() && may_use_threads(stage), chain);
      chain.append_to(schedule);
      if (may_join && schedule.chains.size() > before) {
        find_joiners(stage, parallel_loop_of(schedule.chains.back()));
      }
    }
  }

 private:
  bool is_open(const Stage& stage) const {
    const auto asks = [&](const schedule::Segment& segment) {
      return segment.stage == stage.name && segment.has("auto");
    };
    return stage.member && !stage.name.empty() && !outline_.finished.contains(stage.name) &&
           !is_inside(stage, LoopKind::Vectorized) && !has_loop(stage, LoopKind::Vectorized) &&
           (!mentions_.scheduled.contains(stage.name) || std::ranges::any_of(segments_, asks));
  }

  static bool is_inside(const Stage& stage, LoopKind kind) {
    for (auto site = stage.compute_site; site.stage != nullptr; site = site.stage->compute_site) {
      if (std::ranges::count(site.stage->loops | std::views::take(site.level + 1), kind,
                             &schedule::Loop::kind) > 0) {
        return true;
      }
    }
    return false;
  }

  bool may_use_threads(const Stage& stage) const {
    const auto is_threaded = [&](const Stage& other) {
      return other.recurrence == stage.recurrence && has_loop(other, LoopKind::Parallel);
    };
    const bool may_be_inside =
        outline_.batches.contains(stage.name) || mentions_.placed.contains(stage.name);
    return !has_loop(stage, LoopKind::Parallel) && !is_inside(stage, LoopKind::Parallel) &&
           !(may_be_inside && std::ranges::any_of(model_.pipeline.stages, is_threaded));
  }

  /// What a member covers each time that it runs.
  Region region_of(const Stage& member) const {
    Region region = model_.estimates.region(member);
    if (const schedule::Site& site = member.compute_site; site.stage != nullptr) {
      const Region step = model_.estimates.inside(*site.stage, region_of(*site.stage), site.level);
      for (size_t d = 0; d < region.size(); ++d) {
        if (const std::optional<schedule::Link>& link = member.member->links[d]) {
          region[d] = region[d].middle(step[link->dimension].extent());
        }
      }
    }
    if (const auto batch = outline_.batches.find(member.name); batch != outline_.batches.end()) {
      Range& range = region[batch->second.dimension];
      range = range.middle(std::min(batch->second.steps, range.extent()));
    }
    return region;
  }

  /// A member was written a step ago at most, so it is in whichever cache holds a step of it.
  std::optional<Storage> storage_of(const Symbol& tensor) const {
    const Stage* member = model_.estimates.definition(tensor);
    if (member == nullptr || !member->member) {
      return std::nullopt;
    }
    Region step = region_of(*member);
    if (const size_t settled = settled_loops(*member); settled > 0) {
      step = model_.estimates.inside(*member, step, settled - 1);
    }
    const double bytes = 2 * volume(step) * tensor.type().bytes();
    return Storage{model_.estimates.region(*member), model_.machine.level_holding(bytes)};
  }

  /// The loops, from the outermost on, that carry something, hold a stage, or have their kind.
  size_t settled_loops(const Stage& stage) const {
    std::set<std::string> hosting;
    for (const schedule::Segment& segment : segments_) {
      for (const schedule::Directive& directive : segment.directives) {
        if (schedule::names_host(directive) &&
            schedule::stage_named_by(directive.arguments[0]) == stage.name) {
          hosting.insert(directive.arguments[1]->text);
        }
      }
    }
    size_t settled = 0;
    for (size_t level = 0; level < stage.loops.size(); ++level) {
      const schedule::Loop& loop = stage.loops[level];
      const auto is_here = [&](const Stage& other) {
        return other.compute_site.stage == &stage &&
               std::cmp_equal(other.compute_site.level, level);
      };
      if (loop.kind != LoopKind::Serial || hosting.contains(loop.variable.name()) ||
          carries(stage, loop) || std::ranges::any_of(model_.pipeline.stages, is_here)) {
        settled = level + 1;
      }
    }
    return settled;
  }

  /// Whether the loop moves along a dimension that carries, and that no leader has fixed.
  bool carries(const Stage& stage, const schedule::Loop& loop) const {
    const auto found = outline_.carrying.find(stage.name);
    return found != outline_.carrying.end() && std::ranges::any_of(found->second, [&](size_t d) {
             const bool is_led = stage.compute_site.stage != nullptr && stage.member->links[d];
             return !is_led && std::ranges::count(origins_of(stage, loop.variable),
                                                  stage.indices[d].index) > 0;
           });
  }

  void write_member(const Stage& stage, bool may_use_threads, ChainWriter& chain) const {
    const size_t settled = settled_loops(stage);
    std::vector<int64_t> extents;
    for (const Extent& extent : model_.estimates.loop_extents(stage, region_of(stage))) {
      // One that has joined its leader gets a part of a row or a few rows, so it only needs lanes.
      const bool is_cut = joined_.contains(&stage) && extents.size() + 1 < stage.loops.size();
      extents.push_back(extents.size() < settled || is_cut ? 1 : extent.count);
    }
    const auto is_sparse = [&](const Symbol& tensor) {
      return model_.pipeline.program.tensor(tensor).format.has_value();
    };
    if (std::ranges::any_of(tensors_read(stage), is_sparse)) {
      write_sparse_member(stage, extents, may_use_threads, chain);
    } else if (std::ranges::any_of(extents, [](int64_t extent) { return extent > 1; })) {
      write_inner_schedule(model_, stage, extents, may_use_threads, chain,
                           [&](const Symbol& tensor) { return storage_of(tensor); });
    }
  }

  /// Each element gathers its own terms, so threads need no atomics. An operand that is stored the
  /// other way round is transposed once, ahead of the recurrence.
  void write_sparse_member(const Stage& stage, const std::vector<int64_t>& extents,
                           bool may_use_threads, ChainWriter& chain) const {
    std::vector<const schedule::Loop*> open;
    for (size_t level = 0; level < extents.size(); ++level) {
      if (extents[level] > 1 && !stage.loops[level].reduces) {
        open.push_back(&stage.loops[level]);
      }
    }
    if (open.empty()) {
      return;
    }
    const Symbol& last = stage.indices.back().index;
    const bool is_dense = std::ranges::none_of(reads_of(stage), [&](const schedule::Read& read) {
      return model_.pipeline.program.tensor(read.access.symbol()).format && uses(read.access, last);
    });
    if (may_use_threads) {
      chain.add("parallel", {open.front()->variable.name()});
    }
    if (is_dense && open.size() > 1 && open.back()->variable == last) {
      const int64_t lanes = model_.machine.lanes(std::max(stage.tensor.type().bytes(), 4));
      chain.add("vectorize", {last.name(), lanes * sparse_tile_vectors});
    }
    chain.because("each element gathers its stored terms, so the rows of a step are independent");
  }

  /// The members just before the leader's own work that have its indices and no reduction.
  void find_joiners(const Stage& leader, const std::string& task) {
    const auto name = [](const Binder& binder) { return binder.index.name(); };
    const schedule::Site site{const_cast<Stage*>(&leader),
                              static_cast<int>(settled_loops(leader)) - 1};
    for (const Stage& stage : std::views::reverse(model_.pipeline.stages)) {
      if (task.empty() || stage.compute_site != site || !stage.member || stage.member->runs_last) {
        continue;
      }
      if (!is_open(stage) || stage.reduction || settled_loops(stage) > 0 ||
          !std::ranges::equal(stage.indices, leader.indices, {}, name, name)) {
        return;
      }
      joined_[&stage] = task;
    }
  }

  const Model& model_;
  const Outline& outline_;
  std::vector<schedule::Segment> segments_;
  schedule::Mentions mentions_;
  std::map<const Stage*, std::string> joined_;  // With the leader's loop that each runs in.
};

}  // namespace

std::vector<MemberStep> open_members(const Model& model, const Outline& outline,
                                     const schedule::Schedule& written) {
  return MemberWriter(model, outline, written).steps();
}

void write_member_loops(const Model& model, const Outline& outline,
                        const schedule::Schedule& written, bool may_join,
                        schedule::Schedule& schedule) {
  MemberWriter(model, outline, written).write(may_join, schedule);
}

}  // namespace weft::autosched
