// The stage graph as SVG: a box for each fused group, with a row for each of its stages.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "tools/report/layered_layout.h"
#include "tools/report/report.h"

namespace weft::tools {
namespace {

constexpr double letter_width = 7.3;  // Of a monospaced font at 12 pixels.
constexpr double line_height = 19;
constexpr double padding = 12;
constexpr double arc_room = 16;
constexpr double pill_height = 24;
constexpr size_t max_letters = 36;

std::string shortened(const std::string& text) {
  return text.size() <= max_letters ? text : text.substr(0, max_letters - 3) + "...";
}

double width_of(const std::string& text) {
  return letter_width * static_cast<double>(shortened(text).size());
}

std::string inlined_in(const StageNode& node) {
  return node.inlined.empty() ? "" : fmt::format("+ {}", fmt::join(node.inlined, ", "));
}

class GraphFigure {
 public:
  explicit GraphFigure(const StageGraph& graph) : graph_(graph), baselines_(graph.stages.size()) {
    for (const StageNode& node : graph.stages) {
      for (const ir::Symbol& input : node.inputs) {
        if (inputs_.emplace(input, boxes_.size()).second) {
          add_pill(input.name(), "input");
        }
      }
    }
    first_group_ = boxes_.size();
    for (const FusedGroup& group : graph.groups) {
      add_group(group);
    }
    add_edges();
  }

  Html draw() {
    const Point size = lay_out(boxes_, edges_);
    Html parts;
    for (const Edge& edge : edges_) {
      parts += draw_edge(edge);
    }
    for (const auto& [box, pill] : pills_) {
      const auto& [width, height, corner] = boxes_[box];
      parts += html(
          R"svg(<g class="{}" transform="translate({:.1f} {:.1f})"><title>{}</title>)svg"
          R"(<rect width="{:.1f}" height="{}" rx="12"/><text x="{:.1f}" y="16">{}</text></g>)",
          pill.kind, corner.x, corner.y, pill.name, width, height, width / 2, shortened(pill.name));
    }
    for (size_t group = 0; group < graph_.groups.size(); ++group) {
      parts += draw_group(group);
    }
    return html(
        R"(<svg class="graph" width="{0:.0f}" viewBox="0 0 {0:.0f} {1:.0f}" )"
        R"(style="min-width:{2:.0f}px" role="img" aria-label="The stage graph">)"
        R"(<marker id="tip" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="5.5" markerHeight="5.5" )"
        R"(orient="auto"><path d="M0 0L8 4L0 8z"/></marker>{3}</svg>)",
        size.x, size.y, size.x * 0.7, parts);
  }

 private:
  struct Pill {
    std::string name;
    const char* kind;
  };

  void add_pill(const std::string& name, const char* kind) {
    pills_[boxes_.size()] = {name, kind};
    boxes_.push_back({std::max(width_of(name) + (2 * padding), 40.0), pill_height});
  }

  static std::string heading_of(const FusedGroup& group) {
    if (group.is_recurrence || group.is_prepared) {
      return group.is_recurrence ? "recurrence" : "prepared";
    }
    return group.members.size() > 1 ? "fused" : "";
  }

  static double indent_of(const FusedGroup& group) {
    return padding + (group.is_recurrence ? arc_room : 0);
  }

  void add_group(const FusedGroup& group) {
    double width = width_of(heading_of(group));
    double height = heading_of(group).empty() ? 2 : line_height;
    for (const size_t member : group.members) {
      const StageNode& node = graph_.stages[member];
      baselines_[member] = height + line_height;
      height += line_height * (node.inlined.empty() ? 1 : 2);
      const double place = node.place.empty() ? 0 : letter_width + width_of(node.place);
      width = std::max({width, width_of(node.label) + place, width_of(inlined_in(node))});
    }
    width += indent_of(group) + padding + (group.members.size() > 1 ? arc_room : 0);
    boxes_.push_back({width, height + padding});
  }

  void add_edges() {
    std::set<std::pair<size_t, size_t>> pairs;
    for (const StageNode& node : graph_.stages) {
      const size_t box = first_group_ + node.group;
      for (const ir::Symbol& input : node.inputs) {
        pairs.emplace(inputs_.at(input), box);
      }
      for (const size_t producer : node.producers) {
        pairs.emplace(first_group_ + graph_.stages[producer].group, box);
      }
      if (node.is_result) {
        pairs.emplace(box, boxes_.size());
        add_pill(node.stage->tensor.name(), "output");
      }
    }
    for (const auto& [from, to] : pairs) {
      if (from < to) {
        edges_.push_back({from, to});
      }
    }
  }

  static Html draw_edge(const Edge& edge) {
    const std::vector<Point>& route = edge.route;
    std::string path = fmt::format("M{:.1f} {:.0f}", route[0].x, route[0].y);
    for (size_t point = 1; point < route.size(); point += 2) {
      const Point from = route[point];
      const Point to = route[point + 1];
      // The last few pixels are straight, so that the arrow's tip points down.
      path += fmt::format("V{1:.0f}C{0:.1f} {4:.0f} {2:.1f} {5:.0f} {2:.1f} {6:.0f}V{3:.0f}",
                          from.x, from.y, to.x, to.y, from.y + 18, to.y - 24, to.y - 6);
    }
    return html(R"(<path class="edge" d="{}"/>)", path);
  }

  /// Edges within a group run down its right side, and those that close a cycle up its left.
  Html draw_arcs(size_t reader, double width) const {
    Html arcs;
    const double to = baselines_[reader] - 4;
    for (const size_t producer : graph_.stages[reader].producers) {
      const double from = baselines_[producer] - 4;
      const size_t group = graph_.stages[reader].group;
      if (graph_.stages[producer].group != group ||
          (from >= to && !graph_.groups[group].is_recurrence)) {
        continue;
      }
      const double bulge = std::min(13 + (std::abs(to - from) / 8), 28.0);
      const double x = from < to ? width - padding - arc_room + 3 : padding + arc_room - 3;
      const double side = from < to ? x + bulge : x - bulge - (from == to ? 6 : 0);
      const double spread = from == to ? 4 : 0;
      arcs +=
          html(R"(<path class="edge {0}" d="M{1:.1f} {2}C{3:.1f} {2} {3:.1f} {4} {1:.1f} {4}"/>)",
               from < to ? "inner" : "back", x, from + spread, side, to - spread);
    }
    return arcs;
  }

  Html draw_group(size_t number) const {
    const FusedGroup& group = graph_.groups[number];
    const Box& box = boxes_[first_group_ + number];
    const double x = indent_of(group);
    Html rows = html(R"(<text class="heading" x="{}" y="17">{}</text>)", x, heading_of(group));
    for (const size_t member : group.members) {
      const StageNode& node = graph_.stages[member];
      rows += html(
          R"(<text x="{}" y="{}"><title>{} {}</title><tspan class="name">{}</tspan> {}</text>)", x,
          baselines_[member], node.label, node.place, shortened(node.label), shortened(node.place));
      if (!node.inlined.empty()) {
        rows += html(R"(<text x="{}" y="{}"><title>{}</title>{}</text>)", x,
                     baselines_[member] + line_height - 2, inlined_in(node),
                     shortened(inlined_in(node)));
      }
      rows += draw_arcs(member, box.width);
    }
    return html(
        R"svg(<a href="#group{}"><g class="group {}" transform="translate({:.1f} {:.1f})">)svg"
        R"(<rect width="{:.1f}" height="{}" rx="7"/>{}</g></a>)",
        number, colour_of(number), box.corner.x, box.corner.y, box.width, box.height, rows);
  }

  const StageGraph& graph_;
  std::vector<double> baselines_;  // Of each stage's row, in its box.
  std::vector<Box> boxes_;         // Inputs, then groups, then outputs.
  std::vector<Edge> edges_;
  std::map<ir::Symbol, size_t> inputs_;
  std::map<size_t, Pill> pills_;
  size_t first_group_ = 0;
};

}  // namespace

Html graph_figure(const StageGraph& graph) {
  return GraphFigure(graph).draw();
}

}  // namespace weft::tools
