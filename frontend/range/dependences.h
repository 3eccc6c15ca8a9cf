// Which elements of a recurrence need which others.
#pragma once

#include <optional>
#include <vector>

#include "frontend/range/reach.h"
#include "ir/sets/relations.h"

namespace weft::frontend {

using ir::Edges;

/// Edges lead from an element to those that it reads. Their spaces are the members of the
/// recurrence, by position, and `outside()`. A declared member has only the elements of its shape.
class Dependences {
 public:
  /// The edges that one access makes, whatever the data are.
  struct CertainRead {
    size_t reader;
    size_t read;
    Set pairs;
    ir::Location location;
  };

  Dependences(Recurrence members, const Needs& needs, Solver& solver, AffineModel& model);

  const std::vector<CertainRead>& certain_reads() const { return certain_; }
  const ir::Coordinates& coordinates() const { return coordinates_; }
  /// A space of one point, for what reads the recurrence.
  size_t outside() const { return members_.size(); }
  size_t rank(size_t space) const { return ranks_[space]; }

  /// `edges`, with each path through functions made one edge.
  Edges without_functions(const Edges& edges);
  ir::Paths paths(const Edges& edges);

  /// The elements of each declared member that are needed, given those of each member that are
  /// needed from outside. All are over the members' own indices.
  std::vector<Domain> close(const std::vector<std::optional<Domain>>& demands);

  /// The declared shape of `member`, over its own indices.
  Set shape(size_t member) { return shape(member, reach_.indices_of(members_[member])); }

 private:
  bool is_function(size_t space) const;
  std::optional<size_t> member_read_by(const ir::Expr& access) const;
  Set shape(size_t member, const std::vector<Variable>& coordinates);
  void add_read(size_t reader, const ir::Expr& access, const Domain& domain);
  ir::Paths paths_from_outside(const Edges& edges);

  Recurrence members_;
  const Needs& needs_;
  Solver& solver_;
  AffineModel& model_;
  Reach reach_;
  std::vector<size_t> ranks_;
  ir::Coordinates coordinates_;
  std::vector<CertainRead> certain_;
  Edges possible_;
  bool is_exact_ = true;  // Whether the possible edges are all certain.
};

}  // namespace weft::frontend
