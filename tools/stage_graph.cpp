#include "tools/stage_graph.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "codegen/lower/lower.h"
#include "codegen/lower/stage_comments.h"
#include "ir/entry_count.h"
#include "schedule/build_stages.h"
#include "schedule/reads.h"

namespace weft::tools {
namespace {

using codegen::label_of;
using schedule::Stage;

/// In the order of a compilation's variants.
void list_variants(const schedule::Schedule& schedule,
                   std::vector<const schedule::Schedule*>& variants) {
  for (const schedule::Specialization& special : schedule.specializations) {
    list_variants(special.schedule, variants);
  }
  variants.push_back(&schedule);
}

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (std::ranges::find(items, item) == items.end()) {
    items.push_back(item);
  }
}

ir::Symbol behind_padding(const ir::Program& program, const ir::Symbol& tensor) {
  const std::optional<ir::Padding>& padding = program.tensor(tensor).padding;
  return padding ? padding->source : tensor;
}

void add_places(StageGraph& graph) {
  for (StageNode& node : graph.stages) {
    const bool shares = node.stage->compute_with.has_value();
    const schedule::Site site = shares ? node.stage->compute_with->site : node.stage->compute_site;
    if (site.stage == nullptr || label_of(*site.stage) == node.label) {
      continue;
    }
    node.host = graph.find(label_of(*site.stage));
    node.place = fmt::format("{} {}", shares ? "with" : "in", label_of(*site.stage));
    if (site.level >= 0 && site.level < std::ssize(site.stage->loops)) {
      node.place += " at " + site.stage->loops[site.level].variable.name();
    }
  }
}

/// Stages whose order is found at run time share one loop, which counts as that of the last.
void join_run_time_orders(StageGraph& graph) {
  std::map<int, size_t> last_members;
  for (size_t stage = graph.stages.size(); stage-- > 0;) {
    StageNode& node = graph.stages[stage];
    if (node.stage->member && node.stage->member->is_ordered_at_run_time) {
      const auto [last, is_last] = last_members.emplace(node.stage->recurrence, stage);
      if (!is_last) {
        node.host = last->second;
        node.place = "with " + graph.stages[last->second].label;
      }
    }
  }
}

void add_groups(StageGraph& graph) {
  std::map<int, size_t> last_of_recurrence;
  std::vector<size_t> roots;
  for (const StageNode& node : graph.stages) {
    const Stage* root = node.stage;
    while (root->compute_with || root->compute_site.stage != nullptr) {
      root = root->compute_with ? root->compute_with->site.stage : root->compute_site.stage;
    }
    roots.push_back(*graph.find(label_of(*root)));
    size_t& last = last_of_recurrence[root->recurrence];
    last = std::max(last, roots.back());
  }
  std::map<size_t, FusedGroup> by_root;
  for (size_t member = 0; member < roots.size(); ++member) {
    const Stage& root = *graph.stages[roots[member]].stage;
    FusedGroup& group =
        by_root[root.recurrence != 0 ? last_of_recurrence[root.recurrence] : roots[member]];
    group.members.push_back(member);
    group.is_recurrence = root.recurrence != 0;
    group.is_prepared = root.prepared.has_value();
  }
  for (const FusedGroup& group : std::views::values(by_root)) {
    for (const size_t member : group.members) {
      graph.stages[member].group = graph.groups.size();
    }
    graph.groups.push_back(group);
  }
}

/// A read sees the last stage before it that writes the tensor, or in a cycle one that comes later.
void add_edges(StageGraph& graph) {
  const ir::Program& program = graph.pipeline->program;
  std::map<ir::Symbol, size_t> writers;
  for (const Stage& stage : std::views::reverse(graph.pipeline->stages)) {
    if (stage.tensor && program.tensor(stage.tensor).role != ir::Role::InOut) {
      writers[stage.tensor] = *graph.find(label_of(stage));
    }
  }
  for (const Stage& stage : graph.pipeline->stages) {
    const size_t reader = *graph.find(label_of(stage));
    std::set<ir::Symbol> reads = tensors_read(stage);
    if (stage.kind == schedule::StageKind::Update) {
      reads.insert(stage.tensor);
    }
    for (const ir::Symbol& read : reads) {
      const ir::Symbol tensor = behind_padding(program, read);
      if (const auto writer = writers.find(tensor); writer != writers.end()) {
        add_once(graph.stages[reader].producers, writer->second);
      } else {
        add_once(graph.stages[reader].inputs, tensor);
      }
    }
    if (stage.tensor) {
      writers[stage.tensor] = reader;
    }
  }
  for (const auto& [tensor, writer] : writers) {
    const ir::Role role = program.tensor(tensor).role;
    graph.stages[writer].is_result = role == ir::Role::Output || role == ir::Role::InOut;
  }
}

void add_inlined(const ir::Program& written, StageGraph& graph) {
  const schedule::Pipeline before = schedule::build_stages(written);
  for (const Stage& stage : before.stages) {
    const std::optional<size_t> reader = graph.find(stage.name);
    for (std::vector<const Stage*> open{&stage}; reader && !open.empty();) {
      const Stage* next = open.back();
      open.pop_back();
      std::vector<std::string>& inlined = graph.stages[*reader].inlined;
      for (const ir::Symbol& read : tensors_read(*next)) {
        const Stage* part = find_definition(before, behind_padding(before.program, read));
        if (part != nullptr && !part->name.empty() && !graph.find(part->name) &&
            std::ranges::count(inlined, part->name) == 0) {
          inlined.push_back(part->name);
          open.push_back(part);
        }
      }
    }
  }
}

}  // namespace

std::optional<size_t> StageGraph::find(const std::string& label) const {
  const auto found = std::ranges::find(stages, label, &StageNode::label);
  return found != stages.end() ? std::optional<size_t>(found - stages.begin()) : std::nullopt;
}

StageGraph stage_graph(const ir::Program& written, const driver::Compilation& compilation,
                       const ir::interpreter::Bindings& values) {
  const std::vector<codegen::Variant>& variants = *compilation.variants;
  std::vector<const schedule::Schedule*> schedules;
  list_variants(compilation.schedule, schedules);
  size_t chosen = 0;
  const auto entries_of = [&](const ir::Symbol& input) {
    return ir::constant(ir::Scalar::I64, values.contains(input) ? values.at(input) : 0);
  };
  while (ir::interpreter::evaluate(with_entry_counts(variants[chosen].condition, entries_of),
                                   values) == 0) {
    ++chosen;
  }
  StageGraph graph{&variants[chosen].pipeline, schedules.at(chosen)};
  for (const Stage& stage : graph.pipeline->stages) {
    // Stages that the compiler made up may share a label, and then count as one.
    if (!graph.find(label_of(stage))) {
      graph.stages.push_back({label_of(stage), &stage});
    }
  }
  add_places(graph);
  join_run_time_orders(graph);
  add_groups(graph);
  add_edges(graph);
  add_inlined(written, graph);
  return graph;
}

}  // namespace weft::tools
