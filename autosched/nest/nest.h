// A stage as the cost model sees it: loops, the way that each moves through memory, and work.
// Nothing here knows an operator by name.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "autosched/model/estimates.h"
#include "schedule/stage.h"

namespace weft::autosched {

/// A bit for each axis.
using AxisSet = uint64_t;

constexpr bool has(AxisSet axes, size_t axis) {
  return (axes >> axis & 1) != 0;
}

/// A subscript `element * stride + tap * dilation`, over two axes.
struct Window {
  size_t element = 0;
  size_t tap = 0;
  double stride = 1;
  double dilation = 1;
  bool is_padded = false;  // It reaches past an end of its tensor.
};

/// One loop of the stage.
struct Axis {
  std::string name;
  ir::Symbol index;  // Moves by 1 with the loop. Empty if the loop is pinned.
  int64_t extent = 1;
  Unknowns unknowns = 0;
  bool reduces = false;
  bool is_pinned = false;   // Something else has fixed it, and it stays outside the others.
  bool steers = false;      // It picks a range in the data, so its iterations cannot run in step.
  bool is_steered = false;  // Its own range is picked so.
  bool scatters = false;    // It reduces, and yet moves the element that is written.
  double shared_work = 0;   // The part of one iteration's work that the next one repeats.
  std::optional<Window> window;  // One that it takes part in.

  // See `natural_axes.h`.
  int64_t group_size = 0;       // If not 0, it counts the groups of so many of the next axis.
  bool takes_previous = false;  // It is fused with the axis before it.
};

/// The reads of one tensor that move together, or the element that is written.
struct Operand {
  struct Step {
    size_t axis = 0;
    double stride = 0;   // In elements.
    double halo = 0;     // How much further its reads reach along the axis.
    double repeats = 1;  // So many iterations in a row read the same element.
  };

  ir::Expr access;          // The first of them.
  int bytes = 0;            // Of an element.
  AxisSet axes = 0;         // Those that move it.
  AxisSet irregular = 0;    // Those that move it by no constant stride.
  std::vector<Step> steps;  // From the shortest stride on.
  std::vector<Window> windows;
  double reads = 1;   // For each iteration.
  double copies = 1;  // Distinct places that no axis leads to, such as colour planes.
  double tensor_bytes = 0;
  Level home = Memory;
  bool is_result = false;
  bool is_in_epilogue = false;  // It is read once for each element, after the reduction.
  bool can_pack = false;
  bool is_const = false;   // A pack of it moves to the prepare step.
  bool is_packed = false;  // By the written schedule.

  const ir::Symbol& tensor() const { return access.symbol(); }
  /// 0 for an axis that does not move it.
  double stride(size_t axis) const;
  bool is_contiguous(size_t axis) const { return stride(axis) == 1 && !has(irregular, axis); }
};

/// The operations that vary along the same axes, and have the same width.
struct Work {
  AxisSet axes = 0;
  int bytes = 0;
  double cycles = 0;  // For one register.
  bool is_in_epilogue = false;
};

struct Nest {
  const schedule::Stage* stage = nullptr;
  std::vector<Axis> axes;
  std::vector<Operand> operands;  // The result comes first.
  std::vector<Work> work;
  int widest_bytes = 1;  // Of the values in the body.
  double latency = 0;    // Of the longest chain of operations in the body.
  int live_values = 1;   // The most that evaluating the body holds at once.

  // If it has reduction loops.
  OperationCost combine;
  int partial_bytes = 0;     // Of one partial result.
  bool keeps_order = false;  // They must run as written.

  bool may_use_threads = false;
  bool may_stream = false;  // It defines an output whose rows are whole cache lines.

  const Operand& result() const { return operands.front(); }
  AxisSet reducing_axes() const;
  double points() const;
  /// Whether its axes are not the stage's loops.
  bool is_regrouped() const;
  /// Whether it has windows or is regrouped, as only the products over images tend to be.
  bool is_on_pixels() const;
  /// Whether a reduction uses what it loads for more than one element, as a matrix product does.
  bool is_contraction() const;
  /// Whether lanes along the axis would cross the rows of some operand.
  bool transposes(size_t axis) const;
  /// Whether each of its iterations scatters into a slice of its own, as the copies of a histogram
  /// do.
  bool picks_scattered_slice(size_t axis) const;
};

/// How a nest's tensors are stored, where that is not as at root.
struct Storage {
  Region region;
  Level home = L1;
};
using StorageOf = std::function<std::optional<Storage>(const ir::Symbol& tensor)>;

/// An axis that is to be described as two: its groups of `size`, and the place in a group.
struct Groups {
  size_t axis = 0;
  int64_t size = 1;
};

/// `extents` has one for each of the stage's loops, and `pinned` says which of them to leave alone.
/// `groups` goes from the last axis to the first.
Nest describe_nest(const Estimates& estimates, const schedule::Stage& stage,
                   const std::vector<Extent>& extents, AxisSet pinned,
                   const StorageOf& storage_of = {}, const std::vector<Groups>& groups = {});

/// The index that moves by 1 with a loop, if there is one.
ir::Symbol unit_index(const schedule::Stage& stage, const ir::Symbol& variable);

}  // namespace weft::autosched
