// Where a temporary is computed and how it is stored, and the ways to do that which are worth
// costing.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "autosched/sparse/traversal.h"

namespace weft::autosched {

struct Keeping {
  enum class Place : uint8_t {
    Root,
    Rows,     // A strip at a time, in the outermost loop of its one reader.
    Element,  // One element at a time, where its one reader needs that.
    Inline,
  };

  Place place = Place::Root;
  std::optional<ir::Format> format;  // Dense if there is none.
  size_t dimension = 0;              // Rows: the one that the strips cut.
  double cycles_per_element = 0;     // Element and Inline: what a read costs.

  bool is_recomputed() const { return place == Place::Element || place == Place::Inline; }
};

/// A tensor that is not listed is at root, in the format that the pipeline gives it.
using Keepings = std::map<ir::Symbol, Keeping>;

/// The sparse formats that suit a temporary, the most usual first.
std::vector<ir::Format> sparse_formats_for(const Statistics& statistics, ir::Scalar index_type);

/// Levels for these dimensions, outermost first, that cost little more than the entries do.
ir::Format format_in_order(const Statistics& statistics, const std::vector<int>& dimensions,
                           ir::Scalar index_type);

/// What a tensor takes in memory.
double bytes_of(const Statistics& statistics, const std::optional<ir::Format>& format,
                int value_bytes);

}  // namespace weft::autosched
