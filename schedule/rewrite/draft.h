// A program that rewrites are changing.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schedule/rewrite/pattern.h"

namespace weft::schedule {

/// A stage that `factor` made.
struct Partial {
  Algebra algebra;
  Pattern pattern;  // Of what it computes, over its own indices.
  /// Whether an element may have no term although no range is empty: its operands are absent, or a
  /// condition fails. Only the subscripts of `gates` decide that.
  bool is_gated = false;
  std::set<size_t> gates;
};

class Draft {
 public:
  /// `strict` names the stages that must round as they are written.
  Draft(ir::Program program, std::set<std::string> strict);

  const ir::Program& program() const { return program_; }
  const std::set<std::string>& taken_names() const { return taken_; }
  /// Those of tensors and sizes, and the indices that `reduction` can see in `definition`.
  std::set<std::string> names_around(const ir::Definition& definition,
                                     const ir::Expr& reduction) const;

  /// Null if there is none. It is valid until a definition is added or moved.
  const ir::Definition* find(const std::string& name) const;
  const ir::Definition* find(const ir::Symbol& tensor) const;

  /// Why its reductions cannot be rewritten, or why its value cannot replace a read; else empty.
  std::string obstacle_to_rewriting(const ir::Definition& definition) const;
  std::string obstacle_to_substituting(const ir::Definition& definition) const;
  /// The same for one reduction, wherever it stands.
  std::string obstacle_to_rewriting(const ir::Expr& reduction) const;

  /// Puts `replacement` in place of that very node of the definition of `tensor`.
  void replace(const ir::Symbol& tensor, const ir::Expr& node, const ir::Expr& replacement);

  /// Defines a function just before `reader`, and gives a read of it at `indices`.
  ir::Expr define(const std::string& name, const std::vector<ir::Symbol>& indices,
                  const ir::Expr& value, const ir::Symbol& reader);

  /// Whether `tensor` is `other`, or reads it through partial results.
  bool needs(const ir::Symbol& tensor, const ir::Symbol& other) const;

  /// Makes `tensor`, and the partial results that it reads, come before `reader`.
  void move_before(const ir::Symbol& tensor, const ir::Symbol& reader);

  std::map<ir::Symbol, Partial> partials;

 private:
  std::vector<ir::Statement>::iterator position_of(const ir::Symbol& tensor);

  ir::Program program_;
  std::set<std::string> strict_;
  std::set<std::string> taken_;  // By any tensor, size or index.
  std::set<ir::Symbol> recurrent_;
  std::set<ir::Symbol> updated_;
};

/// The indices of `definition`, and those of its reductions, that `part` uses but does not bind.
/// They come outermost first.
std::vector<ir::Symbol> free_indices(const ir::Definition& definition, const ir::Expr& part);

/// `value` with the value of `definition` in place of each read of its tensor.
ir::Expr substituted(const ir::Expr& value, const ir::Definition& definition);

}  // namespace weft::schedule
