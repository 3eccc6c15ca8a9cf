// Gives consecutive numbers to what a nest of parallel loops does, with no atomics, and so the same
// numbers on every run.
//
// Each iteration of the innermost parallel loop around a site is a *piece*. A first pass counts how
// many numbers each piece takes, a scan turns the counts into starts, and the piece then counts on
// from its start. Pieces are themselves numbered by their loops' indices, or where those have
// bounds that come from data, in this same way.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "ir/loop.h"

namespace weft::codegen {

class Numbering {
 public:
  /// The passes that count are made from what `without_effects` leaves of a copy of `nest`, and are
  /// appended to `before`. `name` is for people.
  Numbering(ir::Block& nest, ir::Block& before, ir::Expr arena, std::string name,
            std::function<void(ir::Block&)> without_effects);

  /// A statement that takes `count` numbers, and binds `first` to the first of them.
  static ir::Stmt site(const ir::Symbol& first, const ir::Expr& count);

  /// Replaces the sites that bind these variables, and gives how many numbers they take in all.
  /// Sites that share their parallel loops take them in the order of a serial run. `may_skip`
  /// allows numbers that nothing takes, which can save a pass.
  ir::Expr number(std::set<ir::Symbol> sites, bool may_skip = false);

 private:
  struct Pieces {
    ir::Expr number;  // Of this one, in the loop's body.
    ir::Expr count;
    bool all_run = false;
  };

  Pieces pieces_of(const ir::Symbol& loop);
  ir::Expr number_in(const ir::Symbol& loop, const std::set<ir::Symbol>& sites,
                     const ir::Expr& base, bool may_skip);

  ir::Block& nest_;
  ir::Block& before_;
  ir::Expr arena_;
  std::string name_;
  std::function<void(ir::Block&)> without_effects_;
};

}  // namespace weft::codegen
