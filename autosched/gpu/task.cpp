#include "autosched/gpu/task.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <ranges>

#include "ir/traverse.h"

namespace weft::autosched::gpu {
namespace {

/// Threads this many elements apart still share most of their sectors.
constexpr double near_stride = 2;

bool is_single(const Axis& axis) {
  return axis.extent == 1 && axis.unknowns == 0;
}

auto operands_read(const Nest& nest) {
  return nest.operands | std::views::drop(1);
}

bool is_aligned(const Model& model, const Nest& nest, const Operand& operand, size_t axis,
                int64_t width) {
  const auto keeps_alignment = [&](const Operand::Step& step) {
    if (step.axis == axis) {
      return step.halo == 0;
    }
    return is_single(nest.axes[step.axis]) ||
           std::fmod(step.stride, static_cast<double>(width)) == 0;
  };
  return std::ranges::all_of(operand.steps, keeps_alignment) &&
         offset_in_row(model, nest, operand.access) % width == 0;
}

}  // namespace

Task whole_task(const Model& model, const schedule::Stage& stage) {
  const Estimates& estimates = model.estimates;
  return {
      describe_nest(estimates, stage, estimates.loop_extents(stage, estimates.region(stage)), 0)};
}

double busy_threads(const Model& model, const Team& team) {
  const int64_t blocks = team.kind == Team::Grid ? model.request.target.gpu->multiprocessors : 1;
  return static_cast<double>(blocks * team.threads);
}

int64_t power_of_two_above(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(count, 1))));
}

int64_t power_of_two_below(double count) {
  return static_cast<int64_t>(
      std::bit_floor(static_cast<uint64_t>(std::clamp(count, 1.0, 0x1p40))));
}

Axes element_axes(const Nest& nest) {
  Axes axes;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    const Axis& axis = nest.axes[a];
    if (!axis.is_pinned && !axis.reduces && !is_single(axis) && is_rectangular(nest, a)) {
      axes.push_back(a);
    }
  }
  return in_memory_order(nest, std::move(axes), nest.result());
}

Axes inner_axes(const Nest& nest) {
  Axes axes;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (!nest.axes[a].is_pinned && (nest.axes[a].reduces || !is_rectangular(nest, a))) {
      axes.push_back(a);
    }
  }
  return axes;
}

Axes in_memory_order(const Nest& nest, Axes axes, const Operand& operand) {
  if (std::ranges::all_of(axes, [&](size_t a) { return is_rectangular(nest, a); })) {
    std::ranges::stable_sort(axes, std::greater(), [&](size_t a) {
      return has(operand.axes, a) && !is_single(nest.axes[a]) ? operand.stride(a) : HUGE_VAL;
    });
  }
  return axes;
}

bool is_rectangular(const Nest& nest, size_t axis) {
  const std::vector<ir::Binder> indices = all_indices(*nest.stage);
  const auto own = std::ranges::find(indices, nest.axes[axis].index, &ir::Binder::index);
  return own == indices.end() || !own->begin ||
         (!nest.axes[axis].is_steered &&
          std::ranges::none_of(indices, [&](const ir::Binder& other) {
            return uses(own->begin, other.index) || uses(own->end, other.index);
          }));
}

bool are_bounded(const Nest& nest, const Axes& axes) {
  return std::ranges::all_of(axes, [&](size_t a) { return nest.axes[a].unknowns == 0; });
}

double points(const Nest& nest, const Axes& axes) {
  double count = 1;
  for (const size_t a : axes) {
    count *= static_cast<double>(nest.axes[a].extent);
  }
  return count;
}

std::vector<std::string> names_of(const Nest& nest, const Axes& axes) {
  std::vector<std::string> names;
  for (const size_t a : axes) {
    names.push_back(nest.axes[a].name);
  }
  return names;
}

double distinct_bytes(const Nest& nest, const Operand& operand) {
  double bytes = operand.bytes * operand.copies;
  for (const Operand::Step& step : operand.steps) {
    bytes *= static_cast<double>(nest.axes[step.axis].extent);
  }
  return std::min(bytes, operand.tensor_bytes);
}

const Operand& heaviest_operand(const Nest& nest) {
  const Operand* heaviest = &nest.result();
  for (const Operand& operand : operands_read(nest)) {
    if (!operand.is_in_epilogue &&
        (heaviest->is_result || distinct_bytes(nest, operand) > distinct_bytes(nest, *heaviest))) {
      heaviest = &operand;
    }
  }
  return *heaviest;
}

double coalesced_bytes(const Nest& nest, size_t axis) {
  double bytes = 0;
  for (const Operand& operand : operands_read(nest)) {
    if (has(operand.axes, axis) && operand.stride(axis) <= near_stride && !operand.is_in_epilogue) {
      bytes += distinct_bytes(nest, operand);
    }
  }
  return bytes;
}

bool has_halo(const Nest& nest, size_t axis) {
  return std::ranges::any_of(nest.operands, [&](const Operand& operand) {
    const auto is_tap = [&](const Operand::Step& step) {
      return step.axis == axis ? step.halo > 0
                               : nest.axes[step.axis].reduces && !nest.axes[axis].reduces &&
                                     step.stride == operand.stride(axis);
    };
    return has(operand.axes, axis) && std::ranges::any_of(operand.steps, is_tap);
  });
}

int64_t vector_width(const Model& model, const Nest& nest, size_t axis) {
  const Axis& along = nest.axes[axis];
  if (along.steers || along.scatters || !is_rectangular(nest, axis)) {
    return 1;
  }
  int64_t width = std::min(vector_bytes, power_of_two_below(static_cast<double>(along.extent)));
  bool is_of_use = false;
  for (const Operand& operand : nest.operands) {
    if (!has(operand.axes, axis) || has(operand.irregular, axis)) {
      continue;
    }
    if (!operand.is_contiguous(axis)) {
      // Vectors would move the threads of a warp still further apart in it.
      width = operand.is_in_epilogue || operand.stride(axis) > warp ? width : 1;
      continue;
    }
    is_of_use = true;
    width = std::min(width, vector_bytes / operand.bytes);
    while (width > 1 && !is_aligned(model, nest, operand, axis, width)) {
      width /= 2;
    }
  }
  return is_of_use ? width : 1;
}

std::vector<int64_t> box_of(const Model& model, const Nest& nest, const ir::Expr& access,
                            const std::vector<int64_t>& counts) {
  Scope scope = model.estimates.scope_of(*nest.stage, model.estimates.region(*nest.stage));
  for (auto& [index, range] : scope) {
    const auto axis = std::ranges::find(nest.axes, index, &Axis::index);
    const int64_t count = axis != nest.axes.end() ? counts[axis - nest.axes.begin()] : 1;
    range = range.middle(count);
    range.last = range.first + static_cast<double>(count - 1);
  }
  std::vector<int64_t> box;
  for (const ir::Expr& subscript : access.args()) {
    box.push_back(model.sizes.range_of(subscript, scope).extent());
  }
  return box;
}

int64_t offset_in_row(const Model& model, const Nest& nest, const ir::Expr& access) {
  if (access.args().empty() || access.args().back()->reads_memory) {
    return 0;
  }
  Scope scope = model.estimates.scope_of(*nest.stage, model.estimates.region(*nest.stage));
  for (auto& [index, range] : scope) {
    range = {};
  }
  return static_cast<int64_t>(model.sizes.range_of(access.args().back(), scope).first);
}

}  // namespace weft::autosched::gpu
