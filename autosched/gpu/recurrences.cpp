#include "autosched/gpu/recurrences.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "autosched/base/written_part.h"
#include "autosched/gpu/draft.h"
#include "autosched/poly/members.h"
#include "schedule/build_stages.h"
#include "schedule/plan.h"

namespace weft::autosched::gpu {
namespace {

using schedule::Stage;

/// So many independent tables fill the GPU with a thread each.
constexpr double many_sequences = 8192;
/// A block does a step of this many terms in the time that starting the step's kernels would take.
constexpr double most_terms_in_block = 1 << 18;
/// If all sequences together have more, those kernels are long enough, and more efficient.
constexpr double most_terms_in_step = 1 << 27;
constexpr int64_t block_of_sequences = 64;

/// From the boldest attempt to the plainest.
enum class Ambition : uint8_t { InKernels, OnHost, AsWritten };

/// Moves the carrying loops of a knot into a kernel, where that pays.
class KernelWriter {
 public:
  KernelWriter(Draft& draft, const KnotProfile& profile, const schedule::Knot& knot,
               std::set<std::string>& finished)
      : draft_(draft),
        model_(draft.model),
        profile_(profile),
        knot_(knot),
        leader_(*profile.leader),
        finished_(finished) {
    for (const size_t d : profile.order) {
      const KnotProfile::Dimension& dimension = profile.dimensions[d];
      (dimension.carries ? carrying_ : dimension.is_free ? free_ : within_step_).push_back(d);
    }
  }

  bool write() {
    if (carrying_.empty() || profile_.reads_sparse) {
      return false;
    }
    const bool is_chain = within_step_.empty() && !profile_.is_heavy();
    if (is_chain && carrying_.size() > 1 && size(free_) < many_sequences) {
      write_wavefronts();
    } else if (is_chain && !free_.empty()) {
      write_thread_for_each();
    } else if (!free_.empty() && is_known(within_step_) &&
               model_.decide(leader_, "steps in blocks", suits_block(), true)) {
      write_block_for_each();
    } else {
      return false;
    }
    return true;
  }

 private:
  double size(const Axes& dimensions) const {
    double count = 1;
    for (const size_t d : dimensions) {
      count *= static_cast<double>(profile_.dimensions[d].extent);
    }
    return count;
  }

  bool is_known(const Axes& dimensions) const {
    return std::ranges::none_of(
        dimensions, [&](size_t d) { return model_.estimates.region(leader_)[d].unknowns != 0; });
  }

  bool suits_block() const {
    const double terms = profile_.terms * size(within_step_);
    return terms <= most_terms_in_block && terms * size(free_) <= most_terms_in_step;
  }

  Spans spans(const Axes& dimensions) const {
    Spans spans;
    for (const size_t d : dimensions) {
      spans.push_back({profile_.dimensions[d].name, profile_.dimensions[d].extent});
    }
    return spans;
  }

  Loops& start() {
    Loops& loops = draft_.loops_of(leader_);
    for (const size_t d : carrying_) {
      if (profile_.dimensions[d].direction < 0) {
        loops.add("reverse", {profile_.dimensions[d].name});
      }
    }
    return loops;
  }

  Names reducing_loops() const {
    Names names;
    for (const schedule::Loop& loop : leader_.loops) {
      if (loop.reduces) {
        names.push_back(loop.variable.name());
      }
    }
    return names;
  }

  void write_thread_for_each() {
    Loops& loops = start();
    const Names workers = loops.threads(spans(free_), block_of_sequences);
    loops.finish({}, names_of(spans(free_)),
                 workers + names_of(spans(carrying_)) + reducing_loops());
    loops.because(fmt::format("each thread follows the recurrence along {} by itself",
                              schedule::quoted_list(names_of(spans(carrying_)))));
  }

  void write_block_for_each() {
    Loops& loops = start();
    loops.finish({}, names_of(spans(free_)),
                 names_of(spans(carrying_)) + names_of(spans(within_step_)) + reducing_loops());
    loops.because(
        fmt::format("steps are short, so each block follows the recurrence along {} by itself",
                    schedule::quoted_list(names_of(spans(carrying_)))));
  }

  /// By how much the last carrying loop has to lean on the one before it to be tiled with it.
  int64_t skew() const {
    const auto& band = profile_.band;
    const auto outer =
        std::ranges::find(band, carrying_[carrying_.size() - 2], &BandLoop::dimension);
    const auto inner = std::ranges::find(band, carrying_.back(), &BandLoop::dimension);
    return outer < inner && inner != band.end()
               ? inner->skews[outer - band.begin()] * outer->direction * inner->direction
               : 0;
  }

  /// The host goes through the diagonals of tiles, and a block through those of its tile.
  void write_wavefronts() {
    Loops& loops = start();
    Names outer = names_of(spans(carrying_));
    const std::string column = outer.back();
    const std::string row = outer[outer.size() - 2];
    outer.resize(outer.size() - 2);
    if (const int64_t factor = skew(); factor != 0) {
      loops.add("skew", {row, column, factor});
    }
    const auto side = model_.pick<int64_t>(leader_, "tile", {2 * warp, 4 * warp, warp});
    const std::string tile_row = loops.split(row, "_in_tile", side);
    const std::string tile_column = loops.split(column, "_in_tile", side);
    loops.finish({}, names_of(spans(free_)) + Names{column},
                 Names{tile_row, tile_column} + reducing_loops());
    loops.add("wavefront", {row, column, loops.chain().fresh_loop("front")})
        .add("wavefront", {tile_row, tile_column, loops.chain().fresh_loop("diagonal")})
        .add("gpu_threads", {tile_column})
        .because(
            "every loop carries, but the tiles of a wavefront are independent, and so are the "
            "elements of a tile's diagonal");
    for (const Stage* member : knot_.members) {
      finished_.insert(member->name);
      if (member != &leader_) {
        draft_.loops_of(*member)
            .add("compute_with", {leader_.name, tile_column})
            .because("each thread computes its own element");
      }
    }
  }

  Draft& draft_;
  const Model& model_;
  const KnotProfile& profile_;
  const schedule::Knot& knot_;
  const Stage& leader_;
  std::set<std::string>& finished_;
  Axes carrying_;
  Axes free_;         // They count sequences that have nothing to do with each other.
  Axes within_step_;  // The rest: their elements can run side by side, but need each other's past.
};

OutlinedRecurrences outline(const Attempt& attempt, Ambition ambition) {
  const Request& request = attempt.request;
  const std::vector<schedule::Segment> segments = segments_of(attempt.written);
  OutlinedRecurrences result{{attempt.written.chains}};
  if (ambition != Ambition::AsWritten) {
    shape_members(request, names_in(segments), result.schedule);
  }
  schedule::Pipeline plain =
      plan_at_root(request.program, result.schedule, request.check_element, false);
  mark_recurrences(plain);
  const schedule::RootRegions regions = schedule::choose_members(plain, {});
  const Model model(request, plain, attempt.assumptions, attempt.variant);
  Draft draft(model);
  std::set<std::string> finished;
  const OuterLoopWriter in_kernel = [&](const KnotProfile& profile, const schedule::Knot& knot) {
    const auto is_ready = [&](const Stage* member) {
      return !member->name.empty() && !attempt.caution.covers(member->name);
    };
    return ambition == Ambition::InKernels && std::ranges::all_of(knot.members, is_ready) &&
           KernelWriter(draft, profile, knot, finished).write();
  };
  result.outline = write_shared_loops(model, plain, regions, directed_stages(segments), false,
                                      result.schedule, in_kernel);
  result.outline.finished.merge(finished);
  draft.append_to(result.schedule);
  return result;
}

}  // namespace

OutlinedRecurrences outline_recurrences(const Attempt& attempt) {
  const Request& request = attempt.request;
  if (schedule::Pipeline stages = schedule::build_stages(request.program);
      mark_recurrences(stages) == 0) {
    return {{attempt.written.chains}};
  }
  for (const Ambition ambition : {Ambition::InKernels, Ambition::OnHost, Ambition::AsWritten}) {
    try {
      OutlinedRecurrences result = outline(attempt, ambition);
      if (is_valid(request.program, result.schedule, request.check_element)) {
        return result;
      }
    } catch (const ir::Error&) {
      continue;  // If the written part is at fault, planning it alone will say so.
    }
  }
  return {{attempt.written.chains}};
}

}  // namespace weft::autosched::gpu
