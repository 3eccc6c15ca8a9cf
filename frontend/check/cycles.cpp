#include "frontend/check/cycles.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_set>

namespace weft::frontend {
namespace {

constexpr size_t longest_cycle_shown = 12;

/// The definitions of the tensors that are neither parameters nor declared by `let`.
std::vector<const syntax::Definition*> undeclared_definitions(const syntax::Kernel& kernel) {
  std::set<std::string> taken;
  for (const auto* parameters : {&kernel.inputs, &kernel.outputs}) {
    for (const syntax::Parameter& parameter : *parameters) {
      taken.insert(parameter.name.text);
    }
  }
  for (const syntax::Statement& statement : kernel.body) {
    if (const auto* declaration = std::get_if<syntax::Declaration>(&statement.node)) {
      taken.insert(declaration->name.text);
    }
  }
  std::vector<const syntax::Definition*> definitions;
  for (const syntax::Statement& statement : kernel.body) {
    const auto* definition = std::get_if<syntax::Definition>(&statement.node);
    if (definition != nullptr && taken.insert(definition->name.text).second) {
      definitions.push_back(definition);
    }
  }
  return definitions;
}

/// Those of `tensors` that `value` reads. Nothing has limited its depth yet.
std::vector<size_t> read_by(const syntax::Expr& value,
                            const std::map<std::string, size_t>& tensors) {
  std::vector<size_t> read;
  std::vector<const syntax::Node*> pending{value.get()};
  std::unordered_set<const syntax::Node*> seen{nullptr};
  while (!pending.empty()) {
    const syntax::Node* node = pending.back();
    pending.pop_back();
    if (!seen.insert(node).second) {
      continue;
    }
    const bool is_named = node->kind == syntax::Kind::Name || node->kind == syntax::Kind::Access;
    if (is_named && tensors.contains(node->text)) {
      read.push_back(tensors.at(node->text));
    }
    for (const syntax::Expr& arg : node->args) {
      pending.push_back(arg.get());
    }
    for (const syntax::Binder& binder : node->binders) {
      pending.insert(pending.end(), {binder.begin.get(), binder.end.get()});
    }
  }
  return read;
}

}  // namespace

std::vector<size_t> shortest_cycle(const ir::Graph& graph, size_t start) {
  std::map<size_t, size_t> reached_from;
  std::vector<size_t> queue{start};
  for (size_t next = 0; !reached_from.contains(start); ++next) {
    const size_t node = queue.at(next);
    for (const size_t need : graph[node]) {
      if (reached_from.emplace(need, node).second) {
        queue.push_back(need);
      }
    }
  }
  std::vector<size_t> cycle{reached_from.at(start)};
  while (cycle.back() != start) {
    cycle.push_back(reached_from.at(cycle.back()));
  }
  std::ranges::reverse(cycle);
  return cycle;
}

std::string describe_cycle(const std::vector<size_t>& cycle,
                           const std::function<std::string(size_t)>& name_of) {
  std::string shown;
  for (size_t i = 0; i < cycle.size() && i <= longest_cycle_shown; ++i) {
    // An update and the definition before it are two nodes with one name.
    if (i == 0 || name_of(cycle[i]) != name_of(cycle[i - 1])) {
      shown += (i < longest_cycle_shown ? name_of(cycle[i]) : "...") + " -> ";
    }
  }
  return shown + name_of(cycle.front());
}

void refuse_undeclared_cycles(const syntax::Kernel& kernel) {
  const std::vector<const syntax::Definition*> definitions = undeclared_definitions(kernel);
  std::map<std::string, size_t> numbers;
  for (const syntax::Definition* definition : definitions) {
    numbers.emplace(definition->name.text, numbers.size());
  }
  ir::Graph graph;
  for (const syntax::Definition* definition : definitions) {
    graph.push_back(read_by(definition->value, numbers));
  }
  for (const std::vector<size_t>& component : ir::components_of(graph)) {
    if (!ir::is_cycle(graph, component)) {
      continue;
    }
    const syntax::Name& name = definitions[component.front()]->name;
    const std::string cycle = describe_cycle(shortest_cycle(graph, component.front()),
                                             [&](size_t i) { return definitions[i]->name.text; });
    throw ir::Error(
        name.location,
        fmt::format("`{}` depends on itself ({}), and no tensor in that cycle is declared",
                    name.text, cycle),
        fmt::format("a recurrence passes through an output or a tensor with a type and a shape, as "
                    "in `let {}: f32[N]`",
                    name.text));
  }
}

}  // namespace weft::frontend
