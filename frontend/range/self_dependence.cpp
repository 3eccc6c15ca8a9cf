#include "frontend/range/self_dependence.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "frontend/range/dependences.h"
#include "frontend/range/set_expressions.h"
#include "frontend/range/verdicts.h"
#include "ir/limits.h"

namespace weft::frontend {
namespace {

constexpr int64_t least_ordinary_size = 2;
constexpr int64_t largest_simple_size = 16;  // An example is sought among these first.
constexpr size_t longest_path_tried = 6;  // Between declared elements, if the closure is inexact.
constexpr size_t longest_cycle_traced = 64;
constexpr size_t longest_cycle_shown = 8;

using Values = std::map<Variable, int64_t>;

struct Element {
  size_t member = 0;
  std::vector<int64_t> point;

  bool operator==(const Element&) const = default;
};

/// Each element needs the next, and the last one the first.
struct Cycle {
  std::vector<Element> elements;
  bool is_whole = true;  // Otherwise only its beginning.
  ir::Location location;
};

class CycleFinder {
 public:
  CycleFinder(const ir::Program& program, const Needs& needs, ValueRanges& ranges,
              Recurrence members)
      : program_(program),
        members_(members),
        model_(solver_, ranges),
        dependences_(members, needs, solver_, model_) {}

  void run(std::vector<ir::Requirement>& requirements) {
    for (const Dependences::CertainRead& read : dependences_.certain_reads()) {
      solver_.start_query();
      add_edges(reads_, read.reader, read.read, read.pairs);
    }
    steps_ = dependences_.without_functions(reads_);
    std::erase_if(steps_, [](const auto& edge) { return edge.second.get() == nullptr; });
    while (drop_one_way_steps()) {
    }
    paths_ = certain_paths();
    for (const auto& [ends, pairs] : paths_) {
      if (ends.first == ends.second) {
        solver_.start_query();
        judge(ends.first, pairs, requirements);
      }
    }
  }

 private:
  /// If no step goes down some dimension, then those that go up it are on no cycle. That settles
  /// most recurrences. Returns whether it dropped anything.
  bool drop_one_way_steps() {
    for (size_t dimension = 0; dimension < from_.size(); ++dimension) {
      solver_.start_query();
      const Affine from = solver_.variable(from_[dimension]);
      const Affine to = solver_.variable(to_[dimension]);
      const auto has_dimension = [&](const auto& edge) {
        return dimension < dependences_.rank(edge.first.first) &&
               dimension < dependences_.rank(edge.first.second);
      };
      const auto none_goes = [&](const Set& way) {
        return std::ranges::all_of(
            steps_, [&](auto& edge) { return (edge.second & way).is_surely_empty(); });
      };
      if (std::ranges::all_of(steps_, has_dimension) &&
          none_goes(from < to) != none_goes(to < from) && solver_.everything().is_known()) {
        for (const auto& [ends, pairs] : std::exchange(steps_, {})) {
          if (const Set level = pairs & from.equals(to); level.is_surely_inhabited()) {
            steps_[ends] = level;
          }
        }
        return true;
      }
    }
    return false;
  }

  /// All paths between declared elements, or else the short ones.
  Edges certain_paths() {
    ir::Paths all = dependences_.paths(steps_);
    const auto is_open = [&](const auto& edge) {
      const auto [from, to] = edge.first;
      return from != to || (edge.second & staying(from)).is_surely_empty();
    };
    if (all.is_exact || (all.is_known && std::ranges::all_of(all.edges, is_open))) {
      return std::move(all.edges);
    }
    Edges paths = steps_;
    Edges longest = steps_;
    solver_.start_query();
    for (size_t length = 1; length < std::max(longest_path_tried, members_.size()); ++length) {
      longest = followed_by(longest, steps_, dependences_.coordinates());
      Edges more = paths;
      for (const auto& [ends, pairs] : longest) {
        add_edges(more, ends.first, ends.second, pairs);
      }
      if (!solver_.everything().is_known()) {
        break;
      }
      paths = std::move(more);
    }
    return paths;
  }

  /// The pairs of one and the same element of `member`.
  Set staying(size_t member) const {
    Set pairs = solver_.everything();
    for (size_t i = 0; i < dependences_.rank(member); ++i) {
      pairs = pairs & solver_.variable(from_[i]).equals(solver_.variable(to_[i]));
    }
    return pairs;
  }

  /// What is left of `set` once entry's checks have passed.
  Set accepted(Set set) {
    set = set & assumptions_of(program_, model_);
    for (const ir::Requirement& requirement : program_.requirements) {
      const Set met = model_.condition(requirement.condition).yes;
      set = met.pieces() == 1 || model_.has(met, Meaning::Atom) ? set : set & met;
    }
    return set & model_.limits(sizes_of(set).variables());
  }

  Set sizes_of(const Set& set) const {
    return set.projected([&](Variable variable) { return model_.is_uniform(variable); });
  }

  void judge(size_t member, const Set& paths, std::vector<ir::Requirement>& requirements) {
    Set cyclic = paths & staying(member);
    if (!cyclic.is_surely_inhabited()) {
      return;
    }
    const Set sizes = sizes_of(cyclic);
    const std::vector<Variable> variables = sizes.variables();
    cyclic = accepted(cyclic);
    Set ordinary = within(solver_, variables, least_ordinary_size, ir::max_extent);
    for (const Variable variable : variables) {
      ordinary = ordinary & model_.value(ir::Expr(model_.expr_of(variable))).domain();
    }
    // The solver does not know which values something like `H * W` can have.
    const bool is_error = model_.has(sizes, Meaning::Atom)
                              ? (accepted(ordinary) - sizes).is_surely_empty()
                              : (cyclic & ordinary).is_surely_inhabited();
    const std::optional<Values> example = example_of(is_error ? cyclic & ordinary : cyclic);
    if (!example) {
      return;
    }
    const ir::Expr condition = to_expr(sizes, model_.limits(variables), model_);
    const Cycle cycle = trace(element_at(member, from_, *example), fixed_at(*example));
    const std::string values = describe_values(variables, *example, model_);
    const std::string elements = (values.empty() ? "" : "with " + values + ", ") + describe(cycle);
    if (is_error) {
      throw ir::Error(
          cycle.location, describe(cycle.elements.front()) + " depends on itself: " + elements,
          "an element can need only others that do not need it; correct a subscript, or "
          "end the chain with a condition");
    }
    if (condition && !(sizes - refused_).is_surely_empty()) {
      refused_ = refused_ | sizes;
      requirements.push_back({ir::make(ir::Op::Not, {condition}),
                              explain(member, variables, elements), cycle.location});
    }
  }

  ir::Message explain(size_t member, const std::vector<Variable>& variables,
                      const std::string& example) const {
    ir::Message message{
        fmt::format("an element of `{}` depends on itself", members_[member].tensor.name())};
    for (const Variable variable : variables) {
      message.emplace_back((message.size() == 1 ? " when " : ", ") +
                           describe_variable(variable, model_) + " = ");
      message.emplace_back(model_.expr_of(variable));
    }
    message.emplace_back(" (for example, " + example + ")");
    return message;
  }

  /// The least sizes, and then the first element, that are small.
  std::optional<Values> example_of(Set set) {
    std::vector<Variable> variables = set.variables();
    std::ranges::stable_partition(variables, [&](Variable v) { return model_.is_uniform(v); });
    for (const Variable variable : variables) {
      solver_.start_query();
      for (int64_t value = 0; value <= largest_simple_size; ++value) {
        if (const Set fewer = set & within(solver_, {variable}, value, value);
            fewer.is_surely_inhabited()) {
          set = fewer;
          break;
        }
      }
    }
    return set.sample();
  }

  Element element_at(size_t member, const std::vector<Variable>& coordinates, Values values) const {
    Element element{member};
    for (size_t i = 0; i < dependences_.rank(member); ++i) {
      element.point.push_back(values[coordinates[i]]);
    }
    return element;
  }

  Set only(const Element& element, const std::vector<Variable>& coordinates) const {
    Set set = solver_.everything();
    for (size_t i = 0; i < element.point.size(); ++i) {
      set = set & solver_.variable(coordinates[i]).equals(solver_.constant(element.point[i]));
    }
    return set;
  }

  /// The sizes and scalars of `example`.
  Set fixed_at(const Values& example) const {
    Set set = solver_.everything();
    for (const auto& [variable, value] : example) {
      if (model_.is_uniform(variable)) {
        set = set & solver_.variable(variable).equals(solver_.constant(value));
      }
    }
    return set;
  }

  /// A shortest cycle through `start`, by a search in breadth.
  Cycle trace(const Element& start, const Set& sizes) {
    const std::pair arrival(dependences_.outside(), start.member);
    std::vector<Edges> levels{{{arrival, only(start, to_) & sizes}}};
    while (levels.size() <= longest_cycle_traced) {
      solver_.start_query();
      levels.push_back(followed_by(levels.back(), reads_, dependences_.coordinates()));
      const auto back = levels.back().find(arrival);
      if (back != levels.back().end() && (back->second & only(start, to_)).is_surely_inhabited()) {
        levels.pop_back();
        return trace_back(start, levels);
      }
    }
    return beginning_of_cycle(start, sizes);
  }

  /// `levels` has the elements that `start` needs after each number of reads.
  Cycle trace_back(const Element& start, const std::vector<Edges>& levels) {
    Cycle cycle{.elements = {start}};
    for (size_t length = levels.size(); length-- > 0;) {
      const Element next = cycle.elements.front();
      for (const Dependences::CertainRead& read : dependences_.certain_reads()) {
        const auto level = levels[length].find({dependences_.outside(), read.reader});
        if (read.read != next.member || level == levels[length].end()) {
          continue;
        }
        solver_.start_query();
        if (const auto values =
                (level->second.renamed(to_, from_) & read.pairs & only(next, to_)).sample()) {
          cycle.elements.insert(cycle.elements.begin(), element_at(read.reader, from_, *values));
          cycle.location = read.location;
          break;
        }
      }
    }
    cycle.is_whole = cycle.elements.size() > levels.size();
    cycle.elements.pop_back();
    return cycle.is_whole ? cycle : Cycle{{start}, false, members_[start.member].location};
  }

  /// The first few declared elements of a cycle that is too long to trace.
  Cycle beginning_of_cycle(const Element& start, const Set& sizes) {
    Cycle cycle{{start}, false, members_[start.member].location};
    for (size_t shown = 1; shown < longest_cycle_shown / 2; ++shown) {
      const Element last = cycle.elements.back();
      for (const auto& [ends, pairs] : steps_) {
        const auto back = paths_.find({ends.second, start.member});
        if (ends.first != last.member || back == paths_.end()) {
          continue;
        }
        solver_.start_query();
        const Set returning = (back->second & only(start, to_)).renamed(from_, to_);
        if (const auto values = (pairs & sizes & only(last, from_) & returning).sample()) {
          cycle.elements.push_back(element_at(ends.second, to_, *values));
          break;
        }
      }
    }
    return cycle;
  }

  std::string describe(const Element& element) const {
    const std::string& name = members_[element.member].tensor.name();
    return element.point.empty() ? fmt::format("`{}`", name)
                                 : fmt::format("`{}[{}]`", name, fmt::join(element.point, ", "));
  }

  std::string describe(const Cycle& cycle) const {
    std::string text;
    for (size_t i = 0; i < std::min(cycle.elements.size(), longest_cycle_shown); ++i) {
      text += describe(cycle.elements[i]) + " needs ";
    }
    const bool is_cut = !cycle.is_whole || cycle.elements.size() > longest_cycle_shown;
    return text + (is_cut ? "... needs " : "") + describe(cycle.elements.front());
  }

  const ir::Program& program_;
  Recurrence members_;
  Solver solver_;
  AffineModel model_;
  Dependences dependences_;
  const std::vector<Variable>& from_ = dependences_.coordinates().from;
  const std::vector<Variable>& to_ = dependences_.coordinates().to;
  Edges reads_;
  Edges steps_;  // Between declared elements; all that can be on a cycle.
  Edges paths_;
  Set refused_ = solver_.nothing();
};

}  // namespace

std::vector<ir::Requirement> rule_out_self_dependence(const ir::Program& program,
                                                      const Needs& needs, ValueRanges& ranges) {
  std::vector<ir::Requirement> requirements;
  for (const Recurrence recurrence : needs.recurrences()) {
    CycleFinder(program, needs, ranges, recurrence).run(requirements);
  }
  return requirements;
}

}  // namespace weft::frontend
