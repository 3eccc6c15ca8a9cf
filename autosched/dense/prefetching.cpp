#include "autosched/dense/prefetching.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "autosched/nest/tile_cost.h"

namespace weft::autosched {
namespace {

using Element = ChainWriter::Element;
using schedule::Stage;

constexpr int64_t most_planes = 4;
/// While the tile's data takes no more of the L1 cache, the next tile's fits beside it.
constexpr double uncrowded_part = 0.6;

/// A tensor at root that the tiles go through from end to end.
struct Stream {
  const Operand* operand;
  const Decision* first_user;
  std::vector<AxisSet> follows;  // By dimension.
  Region window;
};

class Prefetcher {
 public:
  Prefetcher(const Model& model, const Group& group, const std::vector<Decision*>& passes)
      : model_(model), group_(group), passes_(passes) {
    const AxisSet tiled = group.tiling.tiled_axes();
    row_axis_ = group.tiling.sliding.value_or(std::bit_width(tiled) - 1);
    rows_ = group.tiling.sliding ? group.tiling.step : group.tiling.sizes[row_axis_];
  }

  void run() {
    const std::vector<Stream> streams = find_streams();
    double bytes = group_.window_bytes();
    for (const Stream& stream : streams) {
      bytes += volume(stream.window) * stream.operand->bytes;
    }
    // What is fetched early must not push out what is in use.
    const double room = 2 * model_.machine.capacity(L2);
    const bool crowds =
        !group_.tiling.sliding && bytes > uncrowded_part * model_.machine.capacity(L1);
    for (const Stream& stream : streams) {
      Counts plane(stream.window.size());
      do {
        assign(stream, plane);
      } while (next_plane(stream, plane));
    }
    const bool pays = bytes <= room && (!crowds || has_time_to_spare_);
    if (assigned_.empty() || !model_.decide(group_.host(), "prefetch", pays, bytes <= 4 * room)) {
      return;
    }
    for (const auto& [pass, element] : assigned_) {
      passes_[pass]->prefetches.push_back(element);
    }
  }

 private:
  std::vector<Stream> find_streams() const {
    std::vector<Stream> streams;
    std::set<ir::Symbol> seen;
    for (const Decision* pass : passes_) {
      const GroupStage& stage = *group_.find(&pass->stage());
      for (const Operand& operand : pass->nest.operands) {
        const ir::Symbol& tensor = operand.tensor();
        const ir::Role role = model_.pipeline.program.tensor(tensor).role;
        const bool is_inside = group_.find(model_.estimates.definition(tensor)) != nullptr &&
                               tensor != group_.host().tensor;
        const bool has_name =
            model_.request.program.tensors.contains(tensor) && role != ir::Role::Padded;
        if (is_inside || !has_name || model_.estimates.home(tensor) < L3 ||
            operand.irregular != 0 || !has(axes_moving(operand.access, stage), row_axis_) ||
            operand.access.args().size() < 2 ||
            (operand.is_result && (pass->streams || !pass->stage().subscripts.empty())) ||
            !seen.insert(tensor).second) {
          continue;
        }
        Stream stream{&operand, pass, {}, operand.is_result ? stage.window : window_of(tensor)};
        for (const ir::Expr& subscript : operand.access.args()) {
          stream.follows.push_back(axes_moving(subscript, stage));
        }
        if (!has(stream.follows.back(), row_axis_) && count_planes(stream) <= most_planes) {
          streams.push_back(std::move(stream));
        }
      }
    }
    return streams;
  }

  Region window_of(const ir::Symbol& tensor) const {
    return model_.estimates.needed(tensor, [&](const Stage& reader) {
      const GroupStage* stage = group_.find(&reader);
      return stage != nullptr ? &stage->window : nullptr;
    });
  }

  /// A dimension that the tiles do not move, such as a colour, gets a prefetch for each value.
  bool is_plane(const Stream& stream, size_t d) const {
    return d + 1 < stream.follows.size() && (stream.follows[d] & group_.tiling.tiled_axes()) == 0;
  }

  double count_planes(const Stream& stream) const {
    double count = 1;
    for (size_t d = 0; d < stream.window.size(); ++d) {
      count *= is_plane(stream, d) ? static_cast<double>(stream.window[d].extent()) : 1;
    }
    return count;
  }

  bool next_plane(const Stream& stream, Counts& plane) const {
    for (size_t d = 0; d < plane.size(); ++d) {
      if (is_plane(stream, d) && ++plane[d] < stream.window[d].extent()) {
        return true;
      }
      plane[d] = 0;
    }
    return false;
  }

  /// The element that a pass would fetch, if it has a loop as long as the stream's rows.
  std::optional<Element> element_for(const Stream& stream, const Counts& plane,
                                     const Decision& pass) const {
    const GroupStage& stage = *group_.find(&pass.stage());
    const Axis* lanes = pass.plan.vector ? &pass.nest.axes[*pass.plan.vector] : nullptr;
    const int64_t width = stream.window.back().extent();
    if (lanes == nullptr || std::abs(lanes->extent - width) > width / 8 ||
        pass.nest.is_contraction() || pass.stage().kind != schedule::StageKind::Definition) {
      return std::nullopt;
    }
    Element element{stream.operand->tensor().name()};
    for (size_t d = 0; d + 1 < stream.window.size(); ++d) {
      const Range& wanted = stream.window[d];
      const auto own = std::ranges::find(stage.follows, stream.follows[d]);
      if (is_plane(stream, d)) {
        element.subscripts.emplace_back("", static_cast<int64_t>(wanted.first) + plane[d]);
      } else if (own != stage.follows.end() && std::has_single_bit(*own)) {
        const size_t index = own - stage.follows.begin();
        // No offset leads from the rows of a subsampled tensor to those of its reader.
        const Range& rows = model_.estimates.region(pass.stage())[index];
        if (model_.estimates.shape(stream.operand->tensor())[d].extent() >= 2 * rows.extent()) {
          return std::nullopt;
        }
        const bool is_ahead = has(*own, row_axis_) && !stream.operand->is_result;
        element.subscripts.emplace_back(
            pass.stage().indices[index].index.name(),
            static_cast<int64_t>(wanted.last - stage.window[index].last) + (is_ahead ? rows_ : 0));
      } else {
        return std::nullopt;
      }
    }
    element.subscripts.emplace_back(lanes->index.name(), 0);
    return element;
  }

  /// A line that crowds the L1 cache goes to L2 and comes back, for which a pass needs time to
  /// spare. Less will do where the wait that it saves is for main memory.
  double cycles_to_spare(const Stream& stream) const {
    const ir::Symbol& tensor = stream.operand->tensor();
    const double tile_bytes = std::min(volume(stream.window) * stream.operand->bytes,
                                       model_.estimates.bytes(tensor) / group_.tasks);
    const double margin = model_.estimates.home(tensor) == Memory ? 1 : 2;
    return margin * Machine::transfer(L2, tile_bytes / count_planes(stream));
  }

  /// To the pass that has the most time for each of its prefetches.
  void assign(const Stream& stream, const Counts& plane) {
    std::optional<std::pair<size_t, Element>> best;
    double most_time = 0;
    for (size_t n = 0; n < passes_.size(); ++n) {
      const Decision& pass = *passes_[n];
      const std::optional<Element> element = element_for(stream, plane, pass);
      if (!element || &pass == stream.first_user) {
        continue;
      }
      const double time =
          compute_cycles(pass.nest, pass.plan, step_cost(pass.nest, pass.plan, model_.machine),
                         extents_of(pass.nest), model_.machine) /
          static_cast<double>(assigned_.count(n) + 1);
      if (time > most_time) {
        most_time = time;
        best = {n, *element};
      }
    }
    if (best) {
      assigned_.insert(std::move(*best));
      has_time_to_spare_ &= most_time >= cycles_to_spare(stream);
    }
  }

  const Model& model_;
  const Group& group_;
  const std::vector<Decision*>& passes_;
  std::multimap<size_t, Element> assigned_;  // By pass.
  bool has_time_to_spare_ = true;            // Each of those passes does.
  size_t row_axis_ = 0;
  int64_t rows_ = 1;
};

}  // namespace

void spread_prefetches(const Model& model, const Group& group,
                       const std::vector<Decision*>& passes) {
  Prefetcher(model, group, passes).run();
}

}  // namespace weft::autosched
