// What is known of where a sparse tensor has its entries. It guides a scheduler, and never binds.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "schedule/call.h"

namespace weft::schedule {

/// No count that is stated is larger.
constexpr double greatest_count = 0x1p62;

/// A number of points. Both sides are the same for what was measured or stated.
struct Count {
  double likely = 0;  // If entries are spread evenly, as far as nothing else is known.
  double most = 0;    // However they are spread.
};

/// A *slice* is all the entries that have one value of an index: a row or a column of a matrix.
/// A field that is 0 is not known, until `completed` fills it in.
struct Statistics {
  struct Dimension {
    double extent = 0;
    Count slices;  // Those that are not empty.
    Count degree;  // The entries of the fullest slice.
    double skew =
        0;  // The mean square of the slices' entries, over their squared mean. At least 1.
    double fibers = 0;     // The distinct points that are left if this index is dropped.
    bool is_full = false;  // Of a temporary: no sparse operand uses this index.
    double squares = 0;    // The sum of the squares of the slices' entries, if it is certain.
  };

  Count entries;
  std::vector<Dimension> dimensions;
  /// Of a matrix, by side: how many aligned square blocks hold an entry.
  std::map<int64_t, double> blocks;

  /// The number of elements, stored or not.
  double volume() const;
};

/// By the name of a sparse input.
using InputStatistics = std::map<std::string, Statistics>;

/// `known` for a tensor of that shape, with nothing missing and no contradictions. What is missing
/// is that of entries which are spread at random.
Statistics completed(Statistics known, std::span<const double> shape);

/// The same tensor with `entries` in all, as if some were dropped or added at random.
Statistics with_entries(const Statistics& statistics, double entries);

/// Records what a word such as `degrees` says with these numbers. `statistics` has its dimensions.
/// Gives what is wrong with that, or nothing.
std::string state_fact(Statistics& statistics, std::string_view word,
                       std::span<const double> numbers);

/// A line for the shape, one for the entries, and one for each fact: a word and its numbers.
std::string to_string(const Statistics& statistics);

/// Reads `estimate(tensor, entries, facts...)`, where `tensor` is sparse. Throws an `ir::Error`.
Statistics stated_statistics(const Call& call, const ir::Tensor& tensor);

}  // namespace weft::schedule
