#include "autosched/gpu/transposes.h"

#include <fmt/core.h>

#include <algorithm>

#include "autosched/gpu/staging.h"

namespace weft::autosched::gpu {
namespace {

/// A smaller operand is read many times over, and stays in the caches.
constexpr double least_share = 0.125;

bool is_transposed(const Model& model, const Task& task, const Operand& operand, size_t read,
                   size_t written) {
  const Nest& nest = task.nest;
  return !operand.is_result && operand.is_contiguous(read) && operand.stride(written) > 1 &&
         can_stage(model, task, operand) &&
         distinct_bytes(nest, operand) / operand.bytes >= least_share * nest.points();
}

}  // namespace

std::optional<size_t> transposed_axis(const Model& model, const Task& task) {
  const Axes elements = element_axes(task.nest);
  if (!task.is_grid() || !inner_axes(task.nest).empty()) {
    return std::nullopt;
  }
  for (size_t n = 0; n + 1 < elements.size(); ++n) {
    if (std::ranges::any_of(task.nest.operands, [&](const Operand& operand) {
          return is_transposed(model, task, operand, elements[n], elements.back());
        })) {
      return elements[n];
    }
  }
  return std::nullopt;
}

void write_transpose(Draft& draft, const Task& task) {
  const Model& model = draft.model;
  const Nest& nest = task.nest;
  const Axes elements = element_axes(nest);
  const size_t read = *transposed_axis(model, task);
  const size_t written = elements.back();
  std::vector<const Operand*> turned;
  int bytes = 0;
  for (const Operand& operand : nest.operands) {
    if (is_transposed(model, task, operand, read, written)) {
      turned.push_back(&operand);
      bytes += operand.bytes;
    }
  }

  // The larger tile has more loads in flight. A short side leaves its room to the other.
  const bool is_large = nest.points() >= 32 * busy_threads(model, task.team) && bytes <= 8;
  const int64_t side = model.decide(task.stage(), "large tiles", is_large, true) ? 2 * warp : warp;
  const auto side_along = [&](size_t axis, size_t other) {
    return std::min(power_of_two_above(nest.axes[axis].extent),
                    side * side / std::min(side, power_of_two_above(nest.axes[other].extent)));
  };
  std::vector<int64_t> counts(nest.axes.size(), 1);
  counts[read] = side_along(read, written);
  counts[written] = side_along(written, read);

  Loops& loops = draft.loops_of(task.stage());
  const Loops::Tile tile = loops.tile(
      cover({{nest.axes[read].name, counts[read]}, {nest.axes[written].name, counts[written]}}, 1,
            usual_block));
  const std::string site =
      loops.finish(task.team, names_of(nest, elements), tile.threads + tile.copies);
  loops.because(fmt::format(
      "it reads along `{}` and writes along `{}`, so tiles of {} x {} turn in shared memory",
      nest.axes[read].name, nest.axes[written].name, counts[read], counts[written]));
  for (const Operand* operand : turned) {
    // Rows of an odd number of elements can be read downwards without a conflict of banks.
    const Staging staging{operand->tensor(), box_of(model, nest, operand->access, counts)};
    write_staging(draft, task.stage(), staging, site, usual_block);
  }
}

}  // namespace weft::autosched::gpu
