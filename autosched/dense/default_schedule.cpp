#include "autosched/dense/default_schedule.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "autosched/base/chain_writer.h"
#include "autosched/base/written_part.h"
#include "autosched/dense/inline_choice.h"
#include "autosched/dense/inner_loops.h"
#include "autosched/dense/row_groups.h"
#include "ir/traverse.h"
#include "schedule/build_stages.h"
#include "schedule/mentions.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Directive;
using schedule::Pipeline;
using schedule::Schedule;
using schedule::Stage;

/// Rows in a strip whose temporaries overlap those of the next.
constexpr int64_t stencil_strip = 32;
/// Register tiles in a strip.
constexpr int64_t tiles_per_strip = 4;
/// Vectors that a thread takes at once from a stage with a single loop.
constexpr int64_t vectors_per_task = 256;

/// What the written schedule leaves open.
struct Written {
  std::vector<schedule::Segment> segments;
  schedule::Mentions mentions;
  std::set<std::string> named;  // As a stage or in an argument.
  bool slides = false;  // It has storage or shared loops that a new parallel loop may break.

  explicit Written(const Schedule& schedule)
      : segments(segments_of(schedule)),
        mentions(mentions_of(segments)),
        named(names_in(segments)) {
    for (const schedule::Segment& segment : segments) {
      slides = slides || segment.has("store_at") || segment.has("store_root") ||
               segment.has("compute_with") || segment.has("fold");
    }
  }

  bool has(const std::string& stage, std::string_view directive) const {
    return std::ranges::any_of(segments, [&](const schedule::Segment& segment) {
      return segment.stage == stage && segment.has(directive);
    });
  }

  /// The `compute_at` of a stage, if it has one.
  const Directive* placement_of(const std::string& stage) const {
    const Directive* found = nullptr;
    for (const schedule::Segment& segment : segments) {
      for (const Directive& directive : segment.directives) {
        const bool places = directive.name.text == "compute_at" && directive.arguments.size() == 2;
        found = segment.stage == stage && places ? &directive : found;
      }
    }
    return found;
  }
};

bool is_host_of(const Stage& stage, const Directive& placement) {
  const std::string host = schedule::stage_named_by(placement.arguments[0]);
  return host == stage.name || host == stage.name + ".reduction(0)";
}

/// Grows from the outside in. A host inside another comes before it among the stages.
std::pair<int64_t, int64_t> depth_of(const Pipeline& pipeline, const Directive& placement) {
  const auto host = std::ranges::find_if(
      pipeline.stages, [&](const Stage& stage) { return is_host_of(stage, placement); });
  if (host == pipeline.stages.end()) {
    return {};
  }
  const auto loop = std::ranges::find_if(host->loops, [&](const schedule::Loop& one) {
    return one.variable.name() == placement.arguments[1]->text;
  });
  return {std::distance(host, pipeline.stages.end()),
          loop != host->loops.end() ? loop - host->loops.begin() : -1};
}

class DefaultScheduler {
 public:
  DefaultScheduler(const Program& program, const Schedule& written, const Target& target,
                   const schedule::ElementChecker& check_element)
      : program_(program),
        target_(target),
        check_element_(check_element),
        written_(written),
        result_{written.chains} {}

  Schedule run() {
    choose_inlining(program_, written_.named, result_);
    Pipeline pipeline = unplaced_plan();
    if (detach_reductions(pipeline)) {
      pipeline = unplaced_plan();
    }
    std::set<const Stage*> free;
    for (const Stage& stage : pipeline.stages) {
      const bool is_mentioned = written_.mentions.scheduled.contains(stage.name);
      if (stage.name.empty() || stage.is_gathered || stage.recurrence != 0 ||
          (is_mentioned && !written_.has(stage.name, "auto"))) {
        continue;
      }
      if (follow_placement(pipeline, stage) || is_mentioned || is_host(stage) ||
          stage.block != nullptr ||
          std::ranges::count(stage.loops, LoopKind::Serial, &schedule::Loop::kind) !=
              std::ssize(stage.loops) ||
          !stage.relations.empty()) {
        schedule_cautiously(pipeline, stage);
      } else {
        free.insert(&stage);
      }
    }
    const std::map<const Stage*, RowGroup> groups = group_by_rows(pipeline, free);
    for (const Stage& stage : pipeline.stages) {
      if (const auto group = groups.find(&stage); group != groups.end()) {
        schedule_group(pipeline, stage, group->second);
      }
    }
    return std::move(result_);
  }

 private:
  bool is_host(const Stage& stage) const {
    return written_.mentions.hosts.contains(stage.name) ||
           written_.mentions.hosts.contains(stage.name + ".reduction(0)");
  }

  Pipeline unplaced_plan() const { return plan_at_root(program_, result_, check_element_); }

  /// Where a definition has several reductions, those that it always evaluates become stages.
  bool detach_reductions(Pipeline& planned) {
    bool changed = false;
    for (const Stage& stage : schedule::build_stages(program_).stages) {
      const std::vector<Expr> reductions = reductions_of(stage);
      const Stage* live = stage.name.empty() ? nullptr : find_stage(planned, stage.name);
      if (reductions.size() < 2 || live == nullptr || live->is_gathered ||
          stage.kind != schedule::StageKind::Definition || written_.named.contains(stage.name)) {
        continue;
      }
      walk(stage.value, [&](const Expr& node) {
        const auto found = std::ranges::find(reductions, node.get(), &Expr::get);
        if (found != reductions.end()) {
          Stage part{
              .name = fmt::format("{}.reduction({})", stage.name, found - reductions.begin()),
              .location = node->location};
          if (!written_.named.contains(part.name)) {
            ChainWriter(part).add("compute_root").append_to(result_);
            changed = true;
          }
        }
        return node.op() != Op::Reduce && node.op() != Op::If && node.op() != Op::And &&
               node.op() != Op::Or && node.op() != Op::Access;
      });
    }
    return changed;
  }

  /// A stage between placed producers and their hosts has to go where the innermost of them is.
  bool follow_placement(const Pipeline& pipeline, const Stage& stage) {
    if (written_.mentions.placed.contains(stage.name) || !is_on_demand(pipeline, stage) ||
        written_.has(stage.name, "compute_root")) {
      return false;
    }
    const Directive* innermost = nullptr;
    for (const Symbol& tensor : tensors_read(stage)) {
      const auto inherited = followed_.find(tensor.name());
      const Directive* placement =
          inherited != followed_.end() ? inherited->second : written_.placement_of(tensor.name());
      if (placement != nullptr && !is_host_of(stage, *placement) &&
          (innermost == nullptr ||
           depth_of(pipeline, *placement) > depth_of(pipeline, *innermost))) {
        innermost = placement;
      }
    }
    if (innermost != nullptr) {
      ChainWriter(stage).add("compute_root").append_to(result_);
      result_.chains.back().directives.back() = *innermost;
      followed_[stage.name] = innermost;
    }
    return innermost != nullptr;
  }

  /// Keeps the names, order and nesting of the loops, which the written schedule may rely on.
  void schedule_cautiously(const Pipeline& pipeline, const Stage& stage) {
    const auto has = [&](LoopKind kind) {
      return std::ranges::count(stage.loops, kind, &schedule::Loop::kind) > 0;
    };
    if (stage.loops.empty() ||
        (written_.slides && (is_host(stage) || written_.mentions.placed.contains(stage.name)))) {
      return;
    }
    ChainWriter chain(stage);
    const schedule::Loop& first = stage.loops.front();
    const bool is_at_root = stage.block == nullptr && !followed_.contains(stage.name) &&
                            !written_.mentions.placed.contains(stage.name);
    if (is_at_root && !has(LoopKind::Parallel) && !first.reduces &&
        first.kind == LoopKind::Serial) {
      chain.add("parallel", {first.variable.name()});
    }
    if (stage.relations.empty() && !has(LoopKind::Vectorized) && !has(LoopKind::Unrolled) &&
        !stage.accumulate) {
      const InnerLoops inner = choose_inner_loops(pipeline, stage, target_);
      if (inner.vector) {
        chain.add("vectorize", {stage.loops[*inner.vector].variable.name(), inner.lanes});
      }
    }
    chain.append_to(result_);
  }

  static std::vector<std::string> loop_names(const Stage& stage) {
    std::vector<std::string> names;
    names.reserve(stage.loops.size());
    for (const schedule::Loop& loop : stage.loops) {
      names.push_back(loop.variable.name());
    }
    return names;
  }

  /// The loops of a member as it sees them in one strip: a row that is fixed gives no tile.
  InnerLoops member_loops(const Pipeline& pipeline, const Stage& member, size_t row_loops) const {
    InnerLoops inner = choose_inner_loops(pipeline, member, target_);
    if (inner.rows && *inner.rows + 1 < row_loops) {
      inner.rows.reset();
    }
    return inner;
  }

  void schedule_group(const Pipeline& pipeline, const Stage& host, const RowGroup& group) {
    const InnerLoops inner = choose_inner_loops(pipeline, host, target_);
    int64_t strip = group.has_overlap ? stencil_strip : 1;
    const auto widen_strip_for = [&](const InnerLoops& loops) {
      if (loops.rows && *loops.rows + 1 == group.row_loops) {
        strip = std::max(strip, loops.row_count * tiles_per_strip);
      } else if (loops.vector && *loops.vector + 1 == group.row_loops) {
        strip = std::max(strip, loops.lanes);
      }
    };
    widen_strip_for(inner);
    for (const Stage* member : group.members) {
      widen_strip_for(member_loops(pipeline, *member, group.row_loops));
    }

    ChainWriter chain(host);
    std::vector<std::string> names = loop_names(host);
    const std::string task = write_tasks(host, group.row_loops, strip, inner, names, chain);
    write_inner_loops(host, inner, names, chain);
    for (const Symbol& tensor : inner.packed) {
      chain.add("pack", {tensor.name()});
    }
    chain.append_to(result_);

    for (const Stage* member : group.members) {
      ChainWriter placed(*member);
      placed.add("compute_at", {host.name, task});
      write_inner_loops(*member, member_loops(pipeline, *member, group.row_loops),
                        loop_names(*member), placed);
      placed.append_to(result_);
    }
  }

  /// Makes the parallel loop, and gives its name. `names` follows the loops that are left inside.
  static std::string write_tasks(const Stage& stage, size_t row_loops, int64_t strip,
                                 const InnerLoops& inner, std::vector<std::string>& names,
                                 ChainWriter& chain) {
    if (stage.loops.empty() || stage.loops.front().reduces) {
      return {};
    }
    const size_t last = std::max<size_t>(row_loops, 1) - 1;
    if (inner.vector == last) {
      strip = inner.lanes * (stage.reduction ? 1 : vectors_per_task);
    } else if (inner.rows == last) {
      strip = (strip + inner.row_count - 1) / inner.row_count * inner.row_count;
    }
    std::string task = names[last];
    if (strip > 1) {
      task = chain.fresh_loop(names[last] + "_strip");
      chain.add("split", {names[last], task, names[last], strip});
    }
    if (last == 1) {
      const std::string fused = chain.fresh_loop("task");
      chain.add("fuse", {names[0], task, fused});
      task = fused;
    }
    chain.add("parallel", {task});
    return task;
  }

  const Program& program_;
  const Target& target_;
  const schedule::ElementChecker& check_element_;
  Written written_;
  Schedule result_;
  std::map<std::string, const Directive*> followed_;
};

}  // namespace

Schedule complete_schedule(const Request& request, const Schedule& written) {
  Schedule complete =
      DefaultScheduler(request.program, written, request.target, request.check_element).run();
  for (const schedule::Specialization& special : written.specializations) {
    complete.specializations.push_back(
        {special.condition, complete_schedule(request, special.schedule)});
  }
  return complete;
}

}  // namespace weft::autosched
