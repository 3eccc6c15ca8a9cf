// Each group's operations per byte, against what the target's arithmetic and memory allow.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "autosched/model/machine.h"
#include "tools/report/layered_layout.h"
#include "tools/report/report.h"

namespace weft::tools {
namespace {

// The scheduler's model is of one core, in cycles. The rest is that of a typical server.
constexpr double nominal_hertz = 3e9;

constexpr double most_memory_bytes = 150e9;

constexpr Point top_left{52, 14};
constexpr Point bottom_right{470, 300};
constexpr size_t most_labels = 8;

struct Roofs {
  double arithmetic = 0;  // Operations a second.
  double memory = 0;      // Bytes a second.
  double cache = 0;
};

Roofs roofs_of(const ir::Target& target, double cores) {
  using autosched::Machine;
  const Machine machine(target);
  const double cycles = cores * nominal_hertz;
  const auto operations = static_cast<double>(machine.lanes(4) * (target.has_fma ? 2 : 1));
  return {cycles * operations / machine.cost_of(ir::Op::Fma, ir::Scalar::F32).cycles,
          std::min(cycles / Machine::transfer(autosched::Memory, 1), most_memory_bytes),
          cycles / Machine::transfer(autosched::L3, 1)};
}

struct Mark {
  size_t group = 0;
  double operations = 0;
  double intensity = 0;
  double bound = 0;  // By memory and arithmetic.
  double rate = 0;   // As measured, or else the bound.
};

/// The largest first.
std::vector<Mark> marks_of(const Report& report, const Roofs& roofs) {
  std::vector<Mark> marks;
  for (size_t group = 0; group < report.work.groups.size(); ++group) {
    const GroupWork& work = report.work.groups[group];
    const double seconds =
        report.profile ? report.seconds * report.profile->share_of(report.graph.groups[group]) : 0;
    if (work.operations > 0 && work.traffic() > 0 && (!report.profile || seconds > 0)) {
      const double intensity = work.operations / work.traffic();
      const double bound = std::min(roofs.arithmetic, intensity * roofs.memory);
      marks.push_back({group, work.operations, intensity, bound,
                       report.profile ? work.operations / seconds : bound});
    }
  }
  std::ranges::stable_sort(marks, std::greater(), &Mark::operations);
  return marks;
}

/// Whole powers of ten.
struct Axis {
  int first = 0;
  int last = 0;

  void include(double value) {
    first = std::min(first, static_cast<int>(std::floor(std::log10(value) - 0.1)));
    last = std::max(last, static_cast<int>(std::ceil(std::log10(value) + 0.1)));
  }
  double fraction(double value) const { return (std::log10(value) - first) / (last - first); }
};

class Roofline {
 public:
  explicit Roofline(const Report& report)
      : report_(report),
        roofs_(roofs_of(report.target, std::min(report.threads, report.target.cores))),
        marks_(marks_of(report, roofs_)) {
    rate_.include(roofs_.arithmetic);
    for (const Mark& mark : marks_) {
      intensity_.include(mark.intensity);
      rate_.include(mark.rate);
      rate_.include(mark.bound);
    }
  }

  Html draw() const {
    Html parts = grid();
    parts += roof(roofs_.cache, "L3", "roof faint");
    parts += roof(roofs_.memory, "memory", "roof");
    parts += html(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", bottom_right.x - 4,
                  at(1, roofs_.arithmetic).y - 12, in_thousands(roofs_.arithmetic, "op/s"));
    parts += points();
    return html(R"(<svg class="roofline" viewBox="0 0 484 344" role="img" aria-label="Roofline">)"
                "{}</svg>",
                parts);
  }

 private:
  Point at(double intensity, double rate) const {
    return {std::lerp(top_left.x, bottom_right.x, intensity_.fraction(intensity)),
            std::lerp(bottom_right.y, top_left.y, rate_.fraction(rate))};
  }

  Html grid() const {
    Html lines;
    for (int power = intensity_.first; power <= intensity_.last; ++power) {
      const double value = std::pow(10, power);
      lines += html(R"(<path class="grid" d="M{0:.1f} {1}V{2}"/>)"
                    R"(<text x="{0:.1f}" y="{3}" text-anchor="middle">{4}</text>)",
                    at(value, 1).x, top_left.y, bottom_right.y, bottom_right.y + 16,
                    in_thousands(value));
    }
    for (int power = rate_.first; power <= rate_.last; ++power) {
      const double value = std::pow(10, power);
      lines +=
          html(R"(<path class="grid" d="M{1} {0:.1f}H{2}"/>)"
               R"(<text x="{3}" y="{0:.1f}" dy="4" text-anchor="end">{4}</text>)",
               at(1, value).y, top_left.x, bottom_right.x, top_left.x - 5, in_thousands(value));
    }
    lines +=
        html(R"(<text x="261" y="337" text-anchor="middle">operations per byte of traffic</text>)"
             R"svg(<text transform="translate(10 157) rotate(-90)" text-anchor="middle">)svg"
             "operations per second</text>");
    return lines;
  }

  Html roof(double bandwidth, const char* name, const char* style) const {
    const double least =
        std::max(std::pow(10, intensity_.first), std::pow(10, rate_.first) / bandwidth);
    const Point start = at(least, least * bandwidth);
    const Point ridge = at(roofs_.arithmetic / bandwidth, roofs_.arithmetic);
    const double degrees =
        std::atan2(ridge.y - start.y, ridge.x - start.x) * 180 / std::numbers::pi;
    return html(
        R"(<path class="{0}" d="M{1:.1f} {2:.1f}L{3:.1f} {4:.1f}H{5}"/>)"
        R"svg(<text transform="translate({1:.1f} {2:.1f}) rotate({6:.1f})" x="22" y="-6">)svg"
        "{7} {8}</text>",
        style, start.x, start.y, ridge.x, ridge.y, bottom_right.x, degrees, name,
        in_thousands(bandwidth, "B/s"));
  }

  Html points() const {
    Html circles;
    Html labels;
    std::vector<Point> taken;
    for (const Mark& mark : marks_) {
      const Point centre = at(mark.intensity, mark.rate);
      const std::string& name = report_.name_of(mark.group);
      circles += html(
          R"(<a href="#group{0}" class="{1}"><title>{2}: {3} operations per byte, {4}</title>)"
          R"(<path class="drop" d="M{5:.1f} {6:.1f}V{7:.1f}"/>)"
          R"(<circle cx="{5:.1f}" cy="{6:.1f}" r="{8:.1f}"/></a>)",
          mark.group, colour_of(mark.group), name, in_thousands(mark.intensity),
          in_thousands(mark.rate, "op/s"), centre.x, centre.y, at(mark.intensity, mark.bound).y,
          3.5 + (4 * std::sqrt(mark.operations / marks_.front().operations)));
      const bool is_crowded = std::ranges::any_of(taken, [&](const Point& other) {
        return std::abs(other.x - centre.x) < 50 && std::abs(other.y - centre.y) < 14;
      });
      if (!is_crowded && taken.size() < most_labels) {
        taken.push_back(centre);
        labels += html(R"(<text class="name" x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)",
                       centre.x + 4, centre.y + 20, centre.x > 400 ? "end" : "start", name);
      }
    }
    return circles += labels;
  }

  const Report& report_;
  const Roofs roofs_;
  const std::vector<Mark> marks_;
  Axis intensity_{-1, 2};
  Axis rate_{9, 11};
};

}  // namespace

Html roofline_figure(const Report& report) {
  return Roofline(report).draw();
}

}  // namespace weft::tools
