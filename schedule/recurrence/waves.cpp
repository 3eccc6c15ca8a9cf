#include "schedule/recurrence/waves.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse.h"
#include "schedule/needs.h"
#include "schedule/reads.h"

namespace weft::schedule {
namespace {

using namespace ir;

/// One member's read of another, or of itself.
struct Edge {
  const Stage* reader = nullptr;
  const Stage* source = nullptr;
  Expr access;
  std::vector<Binder> binders;  // Of all reductions around it, outermost first.
};

template <typename Stages>
std::vector<Edge> edges_of(const Stages& members) {
  std::vector<Edge> edges;
  for (const Stage* reader : members) {
    for (const Read& read : reads_of(*reader)) {
      const auto source = std::ranges::find(members, read.access.symbol(), &Stage::tensor);
      if (source != members.end()) {
        edges.push_back({reader, *source, read.access,
                         reader->reduction ? reader->reduction->binders : std::vector<Binder>()});
        std::ranges::copy(read.binders, std::back_inserter(edges.back().binders));
      }
    }
  }
  return edges;
}

/// The subscripts that pick the node, and the ranges of the reduction indices that they use.
std::vector<Expr> deciding_parts(const Edge& edge, const std::vector<size_t>& dimensions,
                                 std::vector<Binder>* used = nullptr) {
  std::vector<Expr> parts;
  for (const size_t d : dimensions) {
    parts.push_back(edge.access.arg(d));
  }
  for (const Binder& binder : std::views::reverse(edge.binders)) {
    if (std::ranges::any_of(parts, [&](const Expr& part) { return uses(part, binder.index); })) {
      parts.insert(parts.end(), {binder.begin, binder.end});
      if (used != nullptr) {
        used->insert(used->begin(), binder);
      }
    }
  }
  return parts;
}

template <typename Stages>
bool reads_any(const Expr& expr, const Stages& members) {
  return contains(expr, Op::Read) || std::ranges::any_of(members, [&](const Stage* member) {
           return uses(expr, member->tensor);
         });
}

using Dimensions = std::map<const Stage*, std::set<size_t>>;

/// Gives whether it found a new one.
bool spread_nodes(const Edge& edge, Dimensions& nodes) {
  std::set<size_t>& own = nodes[edge.reader];
  std::set<size_t>& other = nodes[edge.source];
  const size_t before = own.size() + other.size();
  const auto index = [&](size_t d) { return edge.reader->indices[d].index; };
  for (size_t d = 0; d < edge.access.args().size(); ++d) {
    const std::vector<Expr> parts = deciding_parts(edge, {d});
    const bool is_moved =
        std::ranges::any_of(own, [&](size_t node) { return uses(parts[0], index(node)); });
    if (is_moved || parts[0]->reads_memory) {
      other.insert(d);
    }
  }
  for (const Expr& part : deciding_parts(edge, {other.begin(), other.end()})) {
    for (size_t d = 0; d < edge.reader->indices.size(); ++d) {
      if (uses(part, index(d))) {
        own.insert(d);
      }
    }
  }
  return own.size() + other.size() > before;
}

/// A member comes after those that it reads at its own node, which spares a wave for each.
std::vector<const Stage*> in_running_order(std::vector<const Stage*> members,
                                           const std::vector<Edge>& edges) {
  for (auto next = members.begin(); next != members.end(); ++next) {
    const auto ready = std::find_if(next, members.end(), [&](const Stage* member) {
      return std::ranges::none_of(edges, [&](const Edge& edge) {
        return edge.reader == member && edge.source != member &&
               std::count(next, members.end(), edge.source) > 0 &&
               std::ranges::none_of(deciding_parts(edge, edge.source->member->node_dimensions),
                                    [](const Expr& part) { return part->reads_memory; });
      });
    });
    if (ready != members.end()) {
      std::rotate(next, ready, ready + 1);
    }
  }
  return members;
}

/// The first wave that this read allows.
Expr earliest_wave(const Edge& edge, const WavePlan& plan) {
  const auto place = [&](const Stage* member) {
    return std::ranges::find(plan.members, member) - plan.members.begin();
  };
  const std::vector<size_t>& dimensions = edge.source->member->node_dimensions;
  std::vector<Binder> used;
  std::vector<Expr> subscripts = deciding_parts(edge, dimensions, &used);
  subscripts.resize(dimensions.size());

  std::vector<Binder> hidden = edge.reader->indices;
  hidden.insert(hidden.end(), edge.binders.begin(), edge.binders.end());
  std::erase_if(hidden, [&](const Binder& binder) {
    return std::ranges::count(used, binder.index, &Binder::index) > 0 ||
           std::ranges::count(plan.waves[place(edge.reader)].indices, binder.index,
                              &Binder::index) > 0;
  });
  const bool decides_skip =
      edge.reader->skip && uses(edge.reader->skip->needed, edge.source->tensor);
  const Expr is_read =
      weakened(decides_skip ? boolean(true) : condition_of_use(*edge.reader, edge.access),
               [&](const Expr& part) {
                 const bool is_hidden = std::ranges::any_of(
                     hidden, [&](const Binder& binder) { return uses(part, binder.index); });
                 return is_hidden || reads_any(part, plan.members) ? Expr() : part;
               });
  const Expr later = constant(Scalar::I64, place(edge.source) >= place(edge.reader) ? 1 : 0);
  const Expr wave =
      make(Op::Add, {access(plan.waves[place(edge.source)].tensor, subscripts), later});
  const Expr term = make(Op::If, {is_read, wave, constant(Scalar::I64, 0)});
  return used.empty() ? term : reduce({Reducer::Max, used, term});
}

}  // namespace

bool find_nodes(const std::vector<Stage*>& stages) {
  if (!std::ranges::all_of(stages, [](const Stage* stage) {
        return stage->member && !stage->compute_with && stage->compute_site.stage == nullptr &&
               stage->folds.empty();
      })) {
    return false;
  }
  const std::vector<Edge> edges = edges_of(stages);
  Dimensions nodes;
  while (std::ranges::count_if(edges, [&](const Edge& edge) { return spread_nodes(edge, nodes); }) >
         0) {
  }
  const auto is_known_early = [&](const Edge& edge) {
    return std::ranges::none_of(
        deciding_parts(edge, {nodes[edge.source].begin(), nodes[edge.source].end()}),
        [&](const Expr& part) { return reads_any(part, stages); });
  };
  if (!std::ranges::all_of(edges, is_known_early) ||
      std::ranges::any_of(stages, [&](const Stage* stage) { return nodes[stage].empty(); }) ||
      std::ranges::all_of(stages, [&](const Stage* stage) {
        return nodes[stage].size() == stage->indices.size();
      })) {
    return false;
  }
  for (Stage* stage : stages) {
    stage->member->node_dimensions.assign(nodes[stage].begin(), nodes[stage].end());
  }
  return true;
}

WavePlan plan_waves(std::vector<const Stage*> members) {
  const std::vector<Edge> edges = edges_of(members);
  WavePlan plan{in_running_order(std::move(members), edges)};
  for (const Stage* member : plan.members) {
    Stage waves{.tensor = Symbol(member->tensor.name() + "_wave", Scalar::I64),
                .value = constant(Scalar::I64, 0)};
    for (const size_t d : member->member->node_dimensions) {
      waves.indices.push_back(member->indices[d]);
    }
    plan.waves.push_back(std::move(waves));
  }
  for (const Edge& edge : edges) {
    Expr& value =
        plan.waves[std::ranges::find(plan.members, edge.reader) - plan.members.begin()].value;
    value = make(Op::Max, {value, earliest_wave(edge, plan)});
  }
  return plan;
}

}  // namespace weft::schedule
