// Where the partial results of a stage's reduction loops are kept.
//
// Up to two places are used. The *tile* holds the results of the innermost reduction loops, for the
// vectorized and unrolled loops among them, and ends up in registers. The *totals* hold those of
// any reduction loops further out: an update's own tensor, a definition's where it can, scratch,
// or for a sparse result a workspace.
//
// On a GPU the tile also takes in the thread loops among those. Each thread holds its own part, and
// threads that share a reduction loop combine theirs before the tile is read.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/lower/nest_context.h"
#include "codegen/lower/reducer.h"
#include "codegen/sparse/workspace.h"

namespace weft::codegen {

class Accumulation {
 public:
  /// The element that the stage writes.
  struct Destination {
    ir::Symbol buffer;                 // None for a sparse tensor.
    std::vector<ir::Expr> subscripts;  // Over the loops, with their accesses not yet lowered.
    ir::Symbol owner;                  // See `ir::Store`.
    /// A definition's statements that store its value, given the results of its reduction.
    std::function<ir::Block(const std::vector<ir::Expr>&)> finish;
    bool finish_is_copy = false;
  };

  Accumulation(const NestContext& context, Combiner combiner, Destination destination);

  /// The loops from `level` inwards, which `loops` makes, with whatever must come before and after.
  ir::Block around(size_t level, const std::function<ir::Block()>& loops);

  /// What ends an iteration of loop `level`: `any` and `all` stop once they are decided.
  ir::Block after_iteration(size_t level) const;

  /// The innermost statements.
  ir::Block add(const State& item) const;

  /// For tensor cores, which add to the tile themselves. Each throws if there is no tile.
  size_t tile_level() const;
  ir::Expr tile_element() const { return ir::load(tile_.symbols[0], tile_.offset); }

 private:
  struct Buffers {
    std::vector<ir::Symbol> symbols;
    ir::Expr offset;

    State load_at(const ir::Expr& index) const;
  };

  std::optional<size_t> find_tile_level() const;
  bool can_stay_in_tile(size_t level) const;
  std::vector<size_t> element_levels(size_t from) const;
  ir::Block element_nest(size_t from, const std::function<ir::Block()>& body) const;
  ir::Block allocate(Buffers& buffers, const std::vector<size_t>& levels, size_t from,
                     const std::string& suffix, ir::SpareLanes spare_lanes) const;
  ir::Block set_to_identity(const Buffers& buffers, const ir::Expr& offset) const;
  ir::Block with_totals(const std::function<ir::Block()>& loops);
  ir::Block with_tile(const std::function<ir::Block()>& loops);
  ir::Block with_workspace(const std::function<ir::Block()>& loops);
  ir::Block with_listed_terms(const std::function<ir::Block()>& loops);
  ir::Block finish_element(const std::vector<ir::Expr>& indices, const ir::Expr& total) const;
  ir::Block finish(const State& state) const;
  ir::Block over_whole_tile(const std::vector<size_t>& levels, ir::Block body) const;
  bool has_threads_in_tile(bool only_reducing) const;
  ir::Expr first_lane() const;
  State tile_state(ir::Block& block) const;
  ir::Block combine_threads() const;
  ir::Block flush_tile() const;
  ir::Expr across_lanes() const;
  ir::Block add_to(const Buffers& buffers, const State& item) const;
  ir::Block add_to_totals(const State& item) const;

  const NestContext& context_;
  Combiner combiner_;
  Destination destination_;
  size_t first_level_ = 0;  // The outermost reduction loop.
  std::optional<size_t> tile_level_;
  const Level* lanes_ = nullptr;  // The vectorized loop, if it is a reduction loop.
  Buffers totals_;
  Buffers tile_;
  // Where only the elements that get a term are wanted: a flag if there is one element at a time.
  ir::Symbol touched_;
  bool needs_workspace_ = false;
  std::optional<Workspace> workspace_;
  std::optional<DeviceTotals> listed_terms_;  // In its place on a GPU.
};

}  // namespace weft::codegen
