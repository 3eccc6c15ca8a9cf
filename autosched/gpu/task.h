// A stage whose loops are to be spread over threads, and how those loops move through memory.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "autosched/model/model.h"
#include "autosched/nest/nest.h"

namespace weft::autosched::gpu {

constexpr int64_t warp = ir::Gpu::warp_lanes;
constexpr int64_t usual_block = 256;
/// The widest load or store of one thread.
constexpr int64_t vector_bytes = 16;

/// The threads that run one instance of a stage.
struct Team {
  enum Kind : uint8_t { Grid, Block, Warp, Thread };

  Kind kind = Grid;
  int64_t threads = usual_block;  // Of a block, or of the warp.
};

struct Task {
  Nest nest;
  Team team;
  std::set<ir::Symbol> on_chip;  // Its tensors that are in shared memory or registers already.

  bool has_warp_guests = false;  // A stage that is placed in its loops wants a warp there.

  const schedule::Stage& stage() const { return *nest.stage; }
  bool is_grid() const { return team.kind == Team::Grid; }
};

/// All of a stage that runs at root.
Task whole_task(const Model& model, const schedule::Stage& stage);

/// The threads that keep every multiprocessor busy.
double busy_threads(const Model& model, const Team& team);

int64_t power_of_two_above(int64_t count);
int64_t power_of_two_below(double count);

/// Positions among a nest's axes, outermost first.
using Axes = std::vector<size_t>;

/// The axes that pick an element and can go anywhere. The one that moves least in the result is
/// last. An axis that is sure to have one value is left out, and so stays outside the others.
Axes element_axes(const Nest& nest);
/// The other axes that are not pinned: those that reduce, or whose range depends on another.
Axes inner_axes(const Nest& nest);
/// `axes`, with the shortest stride in `operand` last, unless a range depends on one of them.
Axes in_memory_order(const Nest& nest, Axes axes, const Operand& operand);

/// Whether the range of an axis is the same for all values of the others.
bool is_rectangular(const Nest& nest, size_t axis);
bool are_bounded(const Nest& nest, const Axes& axes);
double points(const Nest& nest, const Axes& axes);
std::vector<std::string> names_of(const Nest& nest, const Axes& axes);

/// The bytes of an operand that the nest goes through, counting each once.
double distinct_bytes(const Nest& nest, const Operand& operand);
/// The operand of the innermost loop that has the most. The result, if that loop reads nothing.
const Operand& heaviest_operand(const Nest& nest);
/// The bytes that neighbouring threads would read side by side, if they differed along `axis`.
double coalesced_bytes(const Nest& nest, size_t axis);
/// Whether neighbours along the axis read some of the same elements, as in a stencil.
bool has_halo(const Nest& nest, size_t axis);

/// The elements of the widest vector along `axis` that is likely to be aligned in all operands.
int64_t vector_width(const Model& model, const Nest& nest, size_t axis);
/// The elements of each dimension that an access covers while each axis takes `counts` values.
std::vector<int64_t> box_of(const Model& model, const Nest& nest, const ir::Expr& access,
                            const std::vector<int64_t>& counts);
/// The last subscript of an access where all indices are 0.
int64_t offset_in_row(const Model& model, const Nest& nest, const ir::Expr& access);

}  // namespace weft::autosched::gpu
