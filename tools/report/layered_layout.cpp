#include "tools/report/layered_layout.h"

#include <algorithm>
#include <limits>
#include <map>
#include <utility>

namespace weft::tools {
namespace {

constexpr double margin = 12;
constexpr double row_gap = 40;
constexpr double column_gap = 18;
constexpr int sweeps = 9;

/// A box, or the lane in which the edges from one box cross a row.
struct Slot {
  size_t row = 0;
  double width = 0;
  double centre = 0;
  std::vector<size_t> above;
  std::vector<size_t> below;
};

class Layout {
 public:
  Layout(std::vector<Box>& boxes, std::vector<Edge>& edges) : boxes_(boxes), edges_(edges) {
    assign_rows();
    for (const Edge& edge : edges) {
      paths_.push_back(add_path(edge));
    }
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      rows_[slots_[slot].row].push_back(slot);
    }
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      const bool upwards = sweep % 2 == 0;
      for (size_t step = 0; step < rows_.size(); ++step) {
        arrange(rows_[upwards ? rows_.size() - 1 - step : step], upwards);
      }
    }
  }

  Point finish() {
    double left = std::numeric_limits<double>::max();
    for (const Slot& slot : slots_) {
      left = std::min(left, slot.centre - (slot.width / 2));
    }
    double right = 0;
    for (Slot& slot : slots_) {
      slot.centre += margin - left;
      right = std::max(right, slot.centre + (slot.width / 2));
    }
    tops_ = {margin};
    for (const std::vector<size_t>& row : rows_) {
      double height = 0;
      for (const size_t slot : row) {
        if (slot < boxes_.size()) {
          boxes_[slot].corner = {slots_[slot].centre - (slots_[slot].width / 2), tops_.back()};
          height = std::max(height, boxes_[slot].height);
        }
      }
      tops_.push_back(tops_.back() + height + row_gap);
    }
    for (size_t edge = 0; edge < edges_.size(); ++edge) {
      edges_[edge].route = route_along(paths_[edge]);
    }
    return {right + margin, tops_.back() - row_gap + margin};
  }

 private:
  /// Each box goes as low as it can, so that an input stands just above its first reader.
  void assign_rows() {
    std::vector<Edge> sorted = edges_;
    std::ranges::sort(sorted, std::greater(), &Edge::from);
    std::vector<size_t> heights(boxes_.size());
    for (const Edge& edge : sorted) {
      heights[edge.from] = std::max(heights[edge.from], heights[edge.to] + 1);
    }
    rows_.resize(std::ranges::max(heights) + 1);
    for (size_t box = 0; box < boxes_.size(); ++box) {
      slots_.push_back({rows_.size() - 1 - heights[box], boxes_[box].width});
    }
  }

  std::vector<size_t> add_path(const Edge& edge) {
    std::vector<size_t> path{edge.from};
    const auto step_to = [&](size_t slot) {
      slots_[path.back()].below.push_back(slot);
      slots_[slot].above.push_back(path.back());
    };
    for (size_t row = slots_[edge.from].row + 1; row < slots_[edge.to].row; ++row) {
      const auto [lane, is_new] = lanes_.emplace(std::pair(edge.from, row), slots_.size());
      if (is_new) {
        slots_.push_back({row});
        step_to(lane->second);
      }
      path.push_back(lane->second);
    }
    step_to(edge.to);
    path.push_back(edge.to);
    return path;
  }

  /// Moves each slot to the mean of its neighbours on one side, as far as the others let it.
  void arrange(std::vector<size_t>& row, bool follows_below) {
    for (const size_t slot : row) {
      const std::vector<size_t>& neighbours =
          follows_below ? slots_[slot].below : slots_[slot].above;
      double total = 0;
      for (const size_t neighbour : neighbours) {
        total += slots_[neighbour].centre;
      }
      if (!neighbours.empty()) {
        slots_[slot].centre = total / static_cast<double>(neighbours.size());
      }
    }
    std::ranges::stable_sort(row, {}, [&](size_t slot) { return slots_[slot].centre; });
    separate(row);
  }

  /// Slots that would overlap move as one run, to where they are displaced least on the whole.
  void separate(const std::vector<size_t>& row) {
    struct Run {
      double shift = 0;
      double count = 0;
    };
    std::vector<Run> runs;
    std::vector<double> packed;  // The centres if there were no space to spare.
    double end = 0;
    for (const size_t slot : row) {
      packed.push_back(end + (slots_[slot].width / 2));
      end += slots_[slot].width + column_gap;
      Run run{slots_[slot].centre - packed.back(), 1};
      for (; !runs.empty() && runs.back().shift > run.shift; runs.pop_back()) {
        const auto [shift, count] = runs.back();
        run = {(shift * count + run.shift * run.count) / (count + run.count), count + run.count};
      }
      runs.push_back(run);
    }
    size_t position = 0;
    for (const Run& run : runs) {
      for (const size_t last = position + static_cast<size_t>(run.count); position < last;
           ++position) {
        slots_[row[position]].centre = packed[position] + run.shift;
      }
    }
  }

  /// Where an edge meets a slot: towards its other end, so that edges fan out.
  double port(size_t slot, size_t other) const {
    const double reach = std::max(0.0, (slots_[slot].width / 2) - 14);
    return slots_[slot].centre +
           std::clamp((slots_[other].centre - slots_[slot].centre) / 3, -reach, reach);
  }

  std::vector<Point> route_along(const std::vector<size_t>& path) const {
    std::vector<Point> route;
    for (size_t step = 0; step + 1 < path.size(); ++step) {
      const size_t row = slots_[path[step]].row;
      const double x = port(path[step], path[step + 1]);
      route.push_back({x, tops_[row] + (step == 0 ? boxes_[path[0]].height : 0)});
      route.push_back({x, tops_[row + 1] - row_gap});
    }
    route.push_back({port(path.back(), path[path.size() - 2]), tops_[slots_[path.back()].row]});
    return route;
  }

  std::vector<Box>& boxes_;
  std::vector<Edge>& edges_;
  std::vector<Slot> slots_;  // The boxes come first.
  std::vector<std::vector<size_t>> rows_;
  std::vector<std::vector<size_t>> paths_;
  std::map<std::pair<size_t, size_t>, size_t> lanes_;
  std::vector<double> tops_;
};

}  // namespace

Point lay_out(std::vector<Box>& boxes, std::vector<Edge>& edges) {
  return boxes.empty() ? Point() : Layout(boxes, edges).finish();
}

}  // namespace weft::tools
