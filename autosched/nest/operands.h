// Finds how the loops of a nest move through each tensor, and how much of it they cover.
#pragma once

#include <set>
#include <span>
#include <vector>

#include "autosched/nest/nest.h"

namespace weft::autosched {

/// Fills in `Nest::operands`, starting with the result.
class OperandFinder {
 public:
  OperandFinder(const Estimates& estimates, Nest& nest, const StorageOf& storage_of,
                const ir::Expr& written);

  /// Makes known the index of a reduction that is not among the nest's loops.
  Extent enter(const ir::Binder& binder);
  /// `repeats` is the number of times that one iteration of the nest makes the read.
  void add_read(const ir::Expr& access, double repeats, bool is_in_epilogue);
  void finish();

 private:
  /// What an operand's reads have in common, and where they differ.
  struct Pattern {
    std::vector<double> slopes;            // By axis, and then by dimension.
    std::vector<double> strides;           // By dimension.
    std::vector<std::set<double>> places;  // By dimension: where the reads are at one iteration.
  };

  double slope_of(const ir::Expr& subscript, const ir::Symbol& index, bool& is_regular) const;
  void find_storage(Operand& operand, Pattern& pattern) const;
  void find_steps(Operand& operand, const Pattern& pattern) const;
  void find_windows(Operand& operand, const Pattern& pattern) const;
  bool can_pack(const ir::Expr& access) const;
  bool is_prepared_with(const Operand& operand) const;

  const Estimates& estimates_;
  Nest& nest_;
  const StorageOf& storage_of_;
  Scope whole_;
  Scope middle_;
  std::vector<ir::Symbol> inner_indices_;
  std::vector<Pattern> patterns_;
};

/// The processor follows this many runs of one tensor at once.
constexpr double followed_streams = 34;

/// The memory that an operand covers.
struct Footprint {
  double runs = 1;  // Contiguous ones.
  double run_bytes = 0;
  double occupied_bytes = 0;  // Of a cache. More than its own if its runs fall in the same sets.

  double bytes() const { return runs * run_bytes; }
};

/// While each axis runs over `extents[axis]` values.
Footprint footprint_of(const Operand& operand, std::span<const int64_t> extents, int line_bytes);

}  // namespace weft::autosched
