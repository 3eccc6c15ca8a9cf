// A stage that is computed for a list of values of some indices, instead of their whole ranges.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/lower/storage.h"
#include "ir/index/facts.h"
#include "schedule/listed_indices.h"

namespace weft::codegen {

struct Listing {
  std::vector<size_t> dimensions;  // The loops of the last run through the list; the others, once.
  std::vector<ir::Symbol> lists;   // One for each.
  ir::Expr room;                   // For entries; at least 1.
  ir::Expr first;
  ir::Expr count;

  /// Declares the lists, with room for every point that those dimensions of `region` span.
  static Listing allocate(const schedule::Stage& stage, std::vector<size_t> dimensions,
                          const schedule::Box& region, ir::Block& block);

  /// The value in one of the lists. It lies in `range`, whatever the position is.
  ir::Expr value(size_t which, const ir::Expr& position, const ir::Interval& range) const;

  /// Makes the listed indices of a stage's `domain` count entries, and gives their values.
  schedule::ListedIndices take_over(std::vector<ir::Binder>& domain) const;

  /// Names a count that comes from memory, in a form that shows it to fit the lists.
  void set_count(const ir::Expr& loaded, ir::Facts& facts, ir::Block& block);
};

using NestMaker = std::function<ir::Block(const Listing*)>;

/// The stage's nest, for as little of `region` as its `skip` allows. `listing` may be null.
ir::Block skip_needless_work(const schedule::Stage& stage, const schedule::Box& region,
                             const Listing* listing, const Memory& memory, ir::Facts& facts,
                             const NestMaker& nest);

}  // namespace weft::codegen
