// The loops of one stage over one region: their extents, the value of each index in terms of them,
// and the conditions that keep those values in range.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <vector>

#include "ir/index/facts.h"
#include "ir/index/polynomial.h"
#include "ir/loop.h"
#include "ir/traverse.h"
#include "schedule/stage.h"

namespace weft::schedule {

/// One loop, counting from 0.
struct Level {
  ir::Symbol index;
  ir::Expr extent;  // Uses only what is bound further out. Constraints may shorten the loop.
  ir::LoopKind kind = ir::LoopKind::Serial;
  int64_t limit = 0;  // Of a vectorized or unrolled loop, or of one over a block's threads.
  bool reduces = false;
  std::vector<ir::Let> loaded;    // Data in ranges, read just before this loop.
  std::vector<ir::Let> derived;   // The parts of a fused loop, bound just inside it.
  ir::For requests;               // Only its requests for sparse iteration, and its GPU axis.
  std::vector<ir::Binder> parts;  // Of a fused loop: those of `derived` that once were loops.

  bool is_within_block() const { return requests.gpu.is_within_block(); }

  /// No index depends on such a loop: it has one iteration, or stands for positions.
  bool is_by_position() const {
    return requests.is_lane_of_entries || requests.entries_per_task > 0;
  }
};

/// `value >= 0`.
struct Constraint {
  ir::Polynomial value;
  bool on_reduction = false;  // It limits what is combined, and not which elements there are.
  size_t first_level = 0;     // It must not shorten the loops outside this one.
};

/// `fused` is `outer * width + inner`.
struct Fusion {
  ir::Symbol outer;
  ir::Symbol inner;
  ir::Expr fused;
  ir::Expr width;
};

struct LoopSpace {
  std::vector<ir::Binder> domain;  // The stage's indices, with the ranges that it was given.
  std::vector<Level> levels;
  std::vector<ir::Let> loaded;  // Data in ranges that is read inside the last loop.
  ir::Substitution values;      // Of the stage's indices.
  std::vector<Constraint> constraints;
  /// Where one of these is negative, a term lies in padding. They only shorten the main loops.
  std::vector<ir::Polynomial> trims;
  std::vector<Fusion> fusions;         // The last directive's comes first.
  std::vector<ir::Polynomial> slants;  // Those of the constraints that skews bring.
  bool repeats = false;                // Some point is visited twice.

  /// The loops and variables bound inside loop `level`, outermost first; a variable is a range of
  /// one point. For `level` -1, all of them.
  std::vector<ir::Binder> binders_inside(int level) const;

  /// The ranges of the stage's indices within one iteration of loop `level`.
  std::vector<ir::Binder> box_inside(int level, ir::Facts& facts) const;

  /// The same points and variables, with the fused loops inside loop `level` taken apart again.
  LoopSpace unfused_inside(int level) const;

  /// The loops that `expr` depends on, also through variables.
  std::set<size_t> levels_of(const ir::Expr& expr) const;

  /// `expr` over loops alone, with each variable replaced by its value.
  ir::Expr expanded(const ir::Expr& expr) const;
};

/// `where` is a further condition on the points. Throws an `ir::Error` if a loop is outside the
/// loop whose data gives its range.
LoopSpace make_loop_space(const Stage& stage, std::vector<ir::Binder> domain, const ir::Expr& where,
                          ir::Facts& facts);

/// Fills in the limits of loops and their GPU axes, or throws an `ir::Error` for want of a limit.
void find_limits(const Stage& stage, LoopSpace& space, ir::Facts& facts);

/// Replaces each atom of an Index expression that reads memory by a variable, which it adds to
/// `lets` unless it is there already.
ir::Expr name_data(const ir::Expr& expr, const std::string& name, std::vector<ir::Let>& lets);

}  // namespace weft::schedule
