// `weft explain --html`: what the page is made from, and its parts.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tools/profile.h"
#include "tools/report/html.h"
#include "tools/report/work.h"
#include "tools/source.h"
#include "tools/stage_graph.h"

namespace weft::tools {

struct Report {
  struct Size {
    std::string name;
    int64_t value = 0;
    const char* origin = "";  // Empty if it is fixed.
  };

  const KernelSource& source;
  const driver::Compilation& compilation;
  ir::Target target;
  int threads = 1;
  std::vector<Size> sizes;
  double guessed_length = 0;
  StageGraph graph;
  Work work;
  std::optional<Profile> profile;
  double seconds = 0;  // Of one call, if there is a profile.

  /// That of its outermost stage.
  const std::string& name_of(size_t group) const {
    return graph.stages[graph.groups[group].members.back()].label;
  }
};

/// Compiles the kernel, and with `--profile` runs it.
std::string report_page(const Request& request, const KernelSource& source);

Html whole_page(const Report& report);
Html graph_figure(const StageGraph& graph);
Html roofline_figure(const Report& report);
/// The source, the schedule and the loops of one group, side by side.
Html group_listing(const Report& report, size_t group);
Html loop_listing(const ir::Block& loops);
Html source_listing(const std::string& text);

/// The class that gives a group its colour.
inline std::string colour_of(size_t group) {
  return "hue" + std::to_string(group % 6);
}

}  // namespace weft::tools
