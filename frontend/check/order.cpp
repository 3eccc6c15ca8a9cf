#include "frontend/check/order.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "frontend/check/effects.h"

namespace weft::frontend {
namespace {

constexpr size_t longest_cycle_shown = 12;

/// A statement needs `tensor` as statement `writer` leaves it.
struct Need {
  size_t writer;
  ir::Symbol tensor;
  ir::Location location;  // Unknown for the tensor that an update changes.
};

struct Node {
  std::vector<Need> needs;
  std::vector<size_t> needed_by;
  std::vector<size_t> overwriters;  // The updates that replace versions which this one reads.
  size_t waiting_for_writers = 0;
  size_t waiting_for_readers = 0;
};

class Sorter {
 public:
  explicit Sorter(const ir::Program& program)
      : program_(program), nodes_(program.statements.size()) {
    find_writers();
    for (size_t i = 0; i < nodes_.size(); ++i) {
      for (const ir::Expr& expr : expressions_of(program.statements[i])) {
        for (const ir::Expr& read : reads_of(program, expr)) {
          add_read(i, read);
        }
      }
    }
  }

  std::vector<ir::Statement> run() {
    for (size_t i = 0; i < nodes_.size(); ++i) {
      offer(i);
    }
    std::vector<ir::Statement> ordered;
    while (!ready_.empty()) {
      const size_t next = ready_.begin()->second;
      ready_.erase(ready_.begin());
      ordered.push_back(program_.statements[next]);
      for (const size_t update : nodes_[next].overwriters) {
        if (--nodes_[update].waiting_for_readers == 0 && ready_.erase({true, update}) != 0) {
          offer(update);
        }
      }
      for (const size_t reader : nodes_[next].needed_by) {
        --nodes_[reader].waiting_for_writers;
        offer(reader);
      }
    }
    if (ordered.size() < nodes_.size()) {
      refuse_cycle();
    }
    return ordered;
  }

 private:
  void find_writers() {
    std::map<ir::Symbol, int> versions;
    for (size_t i = 0; i < nodes_.size(); ++i) {
      const ir::Statement& statement = program_.statements[i];
      for (const ir::Symbol& tensor : written_by(statement)) {
        int& version = versions[tensor];
        if (!std::holds_alternative<ir::Definition>(statement.node)) {
          add_need(i, tensor, version++, {});
        }
        writers_[{tensor, version}] = i;
      }
    }
  }

  void add_need(size_t reader, const ir::Symbol& tensor, int version, const ir::Location& where) {
    if (const auto writer = writers_.find({tensor, version}); writer != writers_.end()) {
      nodes_[reader].needs.push_back({writer->second, tensor, where});
      ++nodes_[reader].waiting_for_writers;
      nodes_[writer->second].needed_by.push_back(reader);
    }
  }

  void add_read(size_t reader, const ir::Expr& read) {
    if (version(read) == ir::running_version) {
      return;
    }
    add_need(reader, read.symbol(), version(read), read->location);
    const auto update = writers_.find({read.symbol(), version(read) + 1});
    if (update != writers_.end() && update->second != reader) {
      nodes_[reader].overwriters.push_back(update->second);
      ++nodes_[update->second].waiting_for_readers;
    }
  }

  void offer(size_t statement) {
    if (nodes_[statement].waiting_for_writers == 0) {
      ready_.emplace(nodes_[statement].waiting_for_readers != 0, statement);
    }
  }

  /// Every statement that is left waits for another that is left, so following them comes round.
  std::vector<Need> find_cycle() const {
    const auto is_left = [](const Node& node) { return node.waiting_for_writers != 0; };
    size_t current = std::ranges::find_if(nodes_, is_left) - nodes_.begin();
    std::vector<Need> path;
    std::map<size_t, std::ptrdiff_t> steps;
    while (steps.emplace(current, std::ssize(path)).second) {
      path.push_back(*std::ranges::find_if(
          nodes_[current].needs, [&](const Need& need) { return is_left(nodes_[need.writer]); }));
      current = path.back().writer;
    }
    return {path.begin() + steps[current], path.end()};
  }

  [[noreturn]] void refuse_cycle() const {
    const std::vector<Need> cycle = find_cycle();
    const std::string& name = cycle.back().tensor.name();
    std::string shown = name;
    ir::Location location;
    for (size_t i = 0; i < cycle.size(); ++i) {
      if (i < longest_cycle_shown || i + 1 == cycle.size()) {
        shown += " -> " + cycle[i].tensor.name();
      } else if (i == longest_cycle_shown) {
        shown += " -> ...";
      }
      if (!location.file) {
        location = cycle[i].location;
      }
    }
    throw ir::Error(
        location,
        fmt::format("`{}` depends on itself ({}), and recurrences are not supported yet", name,
                    shown),
        "define it without the cycle, then update it step by step in a `for` block");
  }

  const ir::Program& program_;
  std::vector<Node> nodes_;
  std::map<std::pair<ir::Symbol, int>, size_t> writers_;  // By tensor and version.
  /// Statements that may run, and whether they would replace a version that is yet to be read.
  std::set<std::pair<bool, size_t>> ready_;
};

}  // namespace

std::vector<ir::Statement> order_statements(const ir::Program& program) {
  return Sorter(program).run();
}

}  // namespace weft::frontend
