#include "autosched/dense/written_part.h"

#include "schedule/plan.h"

namespace weft::autosched {

std::set<std::string> names_in(const std::vector<schedule::Segment>& segments) {
  std::set<std::string> names = mentions_of(segments).hosts;
  for (const schedule::Segment& segment : segments) {
    names.insert(segment.stage);
    for (const schedule::Directive& directive : segment.directives) {
      if ((directive.name.text == "pack" || directive.name.text == "prefetch") &&
          !directive.arguments.empty()) {
        names.insert(directive.arguments[0]->text);
      }
    }
  }
  return names;
}

schedule::Pipeline plan_at_root(const ir::Program& program, schedule::Schedule schedule,
                                const schedule::ElementChecker& check_element) {
  for (schedule::Chain& chain : schedule.chains) {
    for (schedule::Directive& directive : chain.directives) {
      const std::string& name = directive.name.text;
      if (name == "compute_at" || name == "store_at" || name == "compute_with") {
        directive = {{name == "compute_at" ? "compute_root" : "auto", directive.name.location}};
      }
    }
  }
  return plan(program, schedule, check_element);
}

}  // namespace weft::autosched
