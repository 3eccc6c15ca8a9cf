#include "frontend/check/order.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <utility>

#include "frontend/check/cycles.h"
#include "frontend/check/effects.h"
#include "ir/components.h"

namespace weft::frontend {
namespace {

/// How statements depend on each other, by their positions.
class StatementGraph {
 public:
  StatementGraph(const ir::Program& program, const std::vector<ir::Statement>& statements)
      : writers(statements.size()), overwriters(statements.size()) {
    find_versions(statements);
    for (size_t i = 0; i < statements.size(); ++i) {
      for (const ir::Expr& expr : expressions_of(statements[i])) {
        for (const ir::Expr& read : reads_of(program, expr)) {
          add_read(i, read.symbol(), version(read));
        }
      }
    }
  }

  ir::Graph writers;      // Of the versions that a statement reads or changes.
  ir::Graph overwriters;  // The updates that replace versions which it reads.

 private:
  void find_versions(const std::vector<ir::Statement>& statements) {
    std::map<ir::Symbol, int> versions;
    for (size_t i = 0; i < statements.size(); ++i) {
      for (const ir::Symbol& tensor : written_by(statements[i])) {
        int& version = versions[tensor];
        if (!std::holds_alternative<ir::Definition>(statements[i].node)) {
          add_read(i, tensor, version++);
        }
        versions_[{tensor, version}] = i;
      }
    }
  }

  void add_read(size_t reader, const ir::Symbol& tensor, int version) {
    if (version == ir::running_version) {
      return;
    }
    if (const auto writer = versions_.find({tensor, version}); writer != versions_.end()) {
      writers[reader].push_back(writer->second);
    }
    if (const auto update = versions_.find({tensor, version + 1}); update != versions_.end()) {
      overwriters[reader].push_back(update->second);
    }
  }

  std::map<std::pair<ir::Symbol, int>, size_t> versions_;  // The statement that writes each.
};

void require_recurrence(const ir::Program& program, const std::vector<ir::Statement>& statements,
                        const ir::Graph& graph, const std::vector<size_t>& component) {
  const auto name_of = [&](size_t i) { return written_by(statements[i]).begin()->name(); };
  for (const size_t member : component) {
    const auto cycle = [&] { return describe_cycle(shortest_cycle(graph, member), name_of); };
    const auto* definition = std::get_if<ir::Definition>(&statements[member].node);
    if (definition == nullptr) {
      const auto* update = std::get_if<ir::Update>(&statements[member].node);
      throw ir::Error(
          update != nullptr ? update->location
                            : std::get<ir::ForBlock>(statements[member].node).location,
          fmt::format("this {} depends on its own result ({})",
                      update != nullptr ? "update" : "`for` block", cycle()),
          "a recurrence is made of definitions; write the cycle with those alone, or with updates "
          "in one `for` block");
    }
    if (program.tensor(definition->tensor).format) {
      throw ir::Error(
          definition->location,
          fmt::format("`{}` depends on itself ({}), so it cannot have a sparse format",
                      name_of(member), cycle()),
          "compute the recurrence in a dense `let` tensor, and define the sparse one from that");
    }
  }
}

/// Orders the components of the graph: single statements, and whole recurrences.
class Sorter {
 public:
  Sorter(const StatementGraph& graph, const std::vector<std::vector<size_t>>& components)
      : nodes_(graph.writers.size()) {
    std::vector<size_t> leader(nodes_.size());
    for (const std::vector<size_t>& component : components) {
      nodes_[component.front()].statements = component;
      for (const size_t member : component) {
        leader[member] = component.front();
      }
    }
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const size_t writer : graph.writers[i]) {
        if (leader[writer] != leader[i]) {
          nodes_[leader[writer]].needed_by.push_back(leader[i]);
          ++nodes_[leader[i]].waiting_for_writers;
        }
      }
      for (const size_t update : graph.overwriters[i]) {
        if (update != i) {
          nodes_[leader[i]].overwriters.push_back(update);
          ++nodes_[update].waiting_for_readers;
        }
      }
    }
  }

  std::vector<size_t> run() {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      offer(i);
    }
    std::vector<size_t> order;
    while (!ready_.empty()) {
      const Node& next = nodes_[ready_.begin()->second];
      ready_.erase(ready_.begin());
      order.insert(order.end(), next.statements.begin(), next.statements.end());
      for (const size_t update : next.overwriters) {
        if (--nodes_[update].waiting_for_readers == 0 && ready_.erase({true, update}) != 0) {
          offer(update);
        }
      }
      for (const size_t reader : next.needed_by) {
        --nodes_[reader].waiting_for_writers;
        offer(reader);
      }
    }
    return order;
  }

 private:
  /// A component has the number of its first statement, and the other numbers stand for nothing.
  struct Node {
    std::vector<size_t> statements;
    std::vector<size_t> needed_by;
    std::vector<size_t> overwriters;
    size_t waiting_for_writers = 0;
    size_t waiting_for_readers = 0;
  };

  void offer(size_t node) {
    if (nodes_[node].waiting_for_writers == 0) {
      ready_.emplace(nodes_[node].waiting_for_readers != 0, node);
    }
  }

  std::vector<Node> nodes_;
  /// Nodes that may run, and whether they would replace a version that is yet to be read.
  std::set<std::pair<bool, size_t>> ready_;
};

}  // namespace

std::vector<ir::Statement> order_statements(const ir::Program& program,
                                            const std::vector<ir::Statement>& statements) {
  const StatementGraph graph(program, statements);
  const std::vector<std::vector<size_t>> components = ir::components_of(graph.writers);
  for (const std::vector<size_t>& component : components) {
    if (ir::is_cycle(graph.writers, component)) {
      require_recurrence(program, statements, graph.writers, component);
    }
  }
  std::vector<ir::Statement> ordered;
  for (const size_t position : Sorter(graph, components).run()) {
    ordered.push_back(statements[position]);
  }
  return ordered;
}

std::vector<std::vector<ir::Symbol>> find_recurrences(const ir::Program& program) {
  const StatementGraph graph(program, program.statements);
  std::vector<std::vector<ir::Symbol>> recurrences;
  for (const std::vector<size_t>& component : ir::components_of(graph.writers)) {
    if (ir::is_cycle(graph.writers, component)) {
      std::vector<ir::Symbol>& members = recurrences.emplace_back();
      for (const size_t member : component) {
        members.push_back(std::get<ir::Definition>(program.statements[member].node).tensor);
      }
    }
  }
  return recurrences;
}

}  // namespace weft::frontend
