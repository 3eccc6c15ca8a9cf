#include "frontend/range/dependences.h"

#include <algorithm>
#include <utility>

#include "frontend/check/linear_form.h"
#include "ir/traverse.h"

namespace weft::frontend {
namespace {

using ir::Op;

/// A remainder by a size is not affine, but it is within one turn of a ring either way.
ir::Expr with_near_remainders(const ir::Expr& subscript, ValueRanges& ranges) {
  return ir::rewrite(subscript, [&](const ir::Expr& node) {
    if (node.op() != Op::Mod || node.type() != ir::Scalar::I64 || !ranges.is_uniform(node.arg(1)) ||
        ranges.of(node.arg(1)).least < 0 || ir::as_integer(node.arg(1))) {
      return node;
    }
    const ir::Expr& dividend = node.arg(0);
    const ir::Expr& period = node.arg(1);
    ir::Expr remainder = node;
    for (const ir::Expr& near : {minus(dividend, period), plus(dividend, period), dividend}) {
      if (ranges.cannot_wrap(near)) {
        remainder = ir::make(Op::If, {ir::make(Op::InRange, {near, period}), near, remainder});
      }
    }
    return remainder;
  });
}

}  // namespace

Dependences::Dependences(Recurrence members, const Needs& needs, Solver& solver, AffineModel& model)
    : members_(members),
      needs_(needs),
      solver_(solver),
      model_(model),
      reach_(needs, solver, model) {
  for (const Evaluation& member : members) {
    ranks_.push_back(member.binders.size());
  }
  ranks_.push_back(0);
  for (auto* variables : {&coordinates_.from, &coordinates_.to, &coordinates_.between}) {
    variables->resize(std::ranges::max(ranks_));
    std::ranges::generate(*variables, [&] { return model.new_variable(); });
  }
  for (size_t reader = 0; reader < members.size(); ++reader) {
    reach_.mark(members[reader], [&](auto& access) { return member_read_by(access).has_value(); });
    solver.start_query();
    reach_.trace(members[reader], {solver.everything()},
                 [&](auto& access, auto& domain) { add_read(reader, access, domain); });
  }
}

bool Dependences::is_function(size_t space) const {
  return space != outside() && needs_.function(members_[space].tensor) != nullptr;
}

std::optional<size_t> Dependences::member_read_by(const ir::Expr& access) const {
  const auto member = std::ranges::find(members_, access.symbol(), &Evaluation::tensor);
  return member != members_.end() ? std::optional(member - members_.begin()) : std::nullopt;
}

Set Dependences::shape(size_t member, const std::vector<Variable>& coordinates) {
  Set points = solver_.everything();
  for (size_t i = 0; i < rank(member) && !is_function(member); ++i) {
    const Affine position = solver_.variable(coordinates[i]);
    points = points & (solver_.constant(0) <= position) &
             (position < model_.value(members_[member].binders[i].end));
  }
  return points;
}

void Dependences::add_read(size_t reader, const ir::Expr& access, const Domain& domain) {
  const std::optional<size_t> read = member_read_by(access);
  if (!read) {
    return;
  }
  solver_.start_query();
  std::vector<ir::Expr> subscripts;
  for (const ir::Expr& subscript : access.args()) {
    subscripts.push_back(with_near_remainders(subscript, model_.ranges()));
  }
  const Set points = reach_.subscripted(domain.points, subscripts, coordinates_.to) &
                     shape(*read, coordinates_.to);
  const std::vector<Variable> indices = reach_.indices_of(members_[reader]);
  std::vector<Variable> ends = indices;
  ends.insert(ends.end(), coordinates_.to.begin(), coordinates_.to.end());
  const auto pairs_of = [&](const Set& some) {
    return reach_.projected(some, ends).renamed(indices, coordinates_.from);
  };

  const Set possible = pairs_of(points);
  const Set certain = domain.is_exact ? pairs_of(points.pieces_without([&](Variable v) {
    return model_.meaning(v) == Meaning::Opaque;
  }))
                                      : solver_.nothing();
  add_edges(possible_, reader, *read, possible);
  if (certain.is_surely_inhabited()) {
    certain_.push_back({reader, *read, certain, access->location});
  }
  const bool is_affine = domain.is_exact && !model_.has(points, Meaning::Opaque);
  is_exact_ = is_exact_ && (is_affine || (possible - certain).is_surely_empty());
}

Edges Dependences::without_functions(const Edges& edges) {
  Edges direct = edges;
  // A function reads only those before it, so the last one has no function among its readers.
  for (size_t function = members_.size(); function-- > 0;) {
    if (!is_function(function)) {
      continue;
    }
    Edges into;
    Edges out_of;
    std::erase_if(direct, [&](const auto& edge) {
      const auto [from, to] = edge.first;
      return (to == function && into.insert(edge).second) ||
             (from == function && out_of.insert(edge).second);
    });
    solver_.start_query();
    for (const auto& [ends, pairs] : followed_by(into, out_of, coordinates_)) {
      add_edges(direct, ends.first, ends.second, pairs);
    }
  }
  return direct;
}

ir::Paths Dependences::paths(const Edges& edges) {
  solver_.start_query();
  ir::Paths paths = transitive_closure(edges, ranks_, coordinates_);
  solver_.start_query();
  return paths;
}

ir::Paths Dependences::paths_from_outside(const Edges& edges) {
  Edges entries;
  Edges inside;
  for (const auto& edge : without_functions(edges)) {
    (edge.first.first == outside() ? entries : inside).insert(edge);
  }
  ir::Paths result = paths(inside);
  result.edges = followed_by(entries, result.edges, coordinates_);
  for (const auto& [ends, pairs] : entries) {
    add_edges(result.edges, ends.first, ends.second, pairs);
  }
  return result;
}

std::vector<Domain> Dependences::close(const std::vector<std::optional<Domain>>& demands) {
  Edges edges = possible_;
  bool is_exact = is_exact_;
  for (size_t member = 0; member < members_.size(); ++member) {
    if (!demands[member]) {
      continue;
    }
    solver_.start_query();
    const Set& points = demands[member]->points;
    if (!is_function(member) && (shape(member) - points).is_surely_empty()) {
      std::erase_if(edges, [&](const auto& edge) { return edge.first.second == member; });
    }
    add_edges(
        edges, outside(), member,
        (points & shape(member)).renamed(reach_.indices_of(members_[member]), coordinates_.to));
    is_exact = is_exact && demands[member]->is_exact;
  }

  const ir::Paths reached = paths_from_outside(edges);
  std::vector<Domain> needed(members_.size());
  for (size_t member = 0; member < members_.size(); ++member) {
    solver_.start_query();
    const auto found = reached.edges.find({outside(), member});
    const Set points =
        found == reached.edges.end()
            ? solver_.nothing()
            : found->second.renamed(coordinates_.to, reach_.indices_of(members_[member]));
    Domain& domain = needed[member] = reach_.tamed(
        {reached.is_known ? points & shape(member) : shape(member), is_exact && reached.is_exact});
    if (!domain.is_exact && demands[member] &&
        (domain.points - demands[member]->points).is_surely_empty()) {
      domain = *demands[member];
    }
  }
  return needed;
}

}  // namespace weft::frontend
