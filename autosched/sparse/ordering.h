// One order of a stage's loops, with all that follows from it: how each loop finds its points,
// which operands are copied, and what that costs.
#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "autosched/sparse/keeping.h"

namespace weft::autosched {

constexpr double impossible = std::numeric_limits<double>::infinity();

struct Ordering {
  struct Step {
    enum class Kind : uint8_t {
      Dense,  // Every coordinate.
      Walk,   // The entries of one operand.
      Merge,  // Those of several.
    };

    size_t axis = 0;
    Kind kind = Kind::Dense;
    ir::MergeMethod merge = ir::MergeMethod::Automatic;
    size_t driver = 0;      // Walk: the operand.
    bool probes = false;    // It also has to find the entries of operands that do not drive it.
    double iterations = 0;  // Over the whole stage.
    double survivors = 0;   // Those of them that run the loops inside.
  };

  enum class Sharing : uint8_t {
    None,
    Elements,  // Threads take values of the first free loop.
    Terms,     // The same, with partial results of their own.
  };

  std::vector<Step> steps;                         // Outermost first.
  std::vector<std::optional<ir::Format>> formats;  // In which each operand is read.
  Sharing sharing = Sharing::None;
  bool has_sparse_result = false;
  bool needs_workspace = false;
  bool needs_sorting = false;

  double loop_cycles = 0;     // Of the loops, on one core.
  double copying_cycles = 0;  // Of the transposes, and of sorting the result.
  double cycles_per_element = 0;
  double time = impossible;  // Of all that, with the threads that it can use.
};

/// What a stage's surroundings ask of its loops.
struct Setting {
  const Model& model;
  const Keepings& keepings;
  size_t pinned = 0;    // So many loops keep their places, from the outermost on.
  size_t carrying = 0;  // So many of those carry a recurrence.
  bool may_use_threads = false;
  bool may_factor = false;
};

/// The number of partial results that threads keep of each element, if they share its terms.
double parts_for(const Traversal& traversal, size_t axis, const ir::Target& target);

/// `order` lists the axes, outermost first. Its time is `impossible` if it breaks a rule.
Ordering cost_order(const Traversal& traversal, const Setting& setting,
                    const std::vector<size_t>& order);

}  // namespace weft::autosched
