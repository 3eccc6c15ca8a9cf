// Temporaries that compute nothing: copies, transposes, broadcasts, constants, and casts that every
// reader casts again. Their readers can go straight to the source.
#pragma once

#include <map>
#include <set>

#include "frontend/graph/shapes.h"
#include "ir/program.h"

namespace weft::frontend {

class Copies {
 public:
  /// A temporary is bypassed by all its readers or by none. Those in `named` never are, and those
  /// in `special` are not even sources. Constants and casts count only if the caller `folds` them.
  Copies(const ir::Program& program, const Shapes& shapes, std::set<ir::Symbol> named,
         const std::set<ir::Symbol>& special, bool folds);

  /// Whether `tensor` would be bypassed if it had this value.
  bool can_bypass(const ir::Symbol& tensor, const ir::Expr& value) const;
  bool try_to_bypass(const ir::Definition& definition);

  /// `expr` without reads of the temporaries that have been bypassed so far.
  ir::Expr bypassed(const ir::Expr& expr) const;

 private:
  void note_reads(const ir::Expr& expr);
  bool has_shape_of_source(const ir::Symbol& tensor, const ir::Expr& read) const;

  const ir::Program& program_;
  const Shapes& shapes_;
  std::set<ir::Symbol> staying_;
  const std::set<ir::Symbol>& special_;
  bool folds_;
  std::set<ir::Symbol> read_uncast_;
  std::map<ir::Symbol, std::vector<ir::Symbol>> indices_;  // Of each definition.
  std::map<ir::Symbol, ir::Expr> values_;                  // Of those that are bypassed.
};

}  // namespace weft::frontend
