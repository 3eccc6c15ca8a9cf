#include "autosched/nest/tile_cost.h"

#include <algorithm>
#include <cmath>

#include "autosched/nest/gathered_rows.h"
#include "autosched/nest/matrix_tiles.h"
#include "autosched/nest/windows.h"

namespace weft::autosched {
namespace {

constexpr double instructions_per_cycle = 5;
constexpr double loop_instructions = 3;
constexpr double spill_cycles = 1.2;
/// The processor runs ahead into the next iteration, which hides all but this much of a chain.
constexpr double exposed_latency = 0.08;
/// A chain of this many dependent additions is too long for it to run ahead of.
constexpr double unhidden_chain = 24;
/// Just enough independent chains leave no slack for a load that is late.
constexpr double chain_margin = 1.35;
/// The mispredicted exit of a reduction loop, and the wait for its last additions.
constexpr double tile_exit_cycles = 35;
constexpr double across_lanes_cycles = 4;
constexpr double masked_store_cycles = 20;
constexpr double masked_lane_cycles = 6;
constexpr double blend_cycles = 0.25;
constexpr double masked_tile_cost = 1.25;
/// Testing an id, prefetching for a later one, and the wait for the first line of a row.
constexpr double row_cycles = 20;

double real(int64_t count) {
  return static_cast<double>(count);
}

/// How many registers of values that vary along `axes` one tile has.
double count_in_tile(AxisSet axes, int bytes, const Plan& plan, const Machine& machine) {
  double count = 1;
  for (size_t a = 0; a < plan.tile.size(); ++a) {
    if (has(axes, a)) {
      count *= a == plan.vector ? machine.registers(plan.tile[a], bytes) : real(plan.tile[a]);
    }
  }
  return count;
}

double lanes_in_register(const Operand& operand, const Plan& plan, const Machine& machine) {
  return real(std::min(plan.tile[*plan.vector], machine.lanes(operand.bytes)));
}

/// Whether unrolled copies read neighbouring columns, which are then transposed in registers.
bool is_transposed_in_registers(const Operand& operand, const Plan& plan) {
  return operand.bytes >= 4 && operand.irregular == 0 && plan.tile[*plan.vector] % 4 == 0 &&
         std::ranges::any_of(operand.steps, [&](const Operand::Step& step) {
           return step.stride == 1 && plan.tile[step.axis] % 4 == 0 && step.axis != plan.spread;
         });
}

double write_cycles(const Operand& result, const Plan& plan, const Machine& machine) {
  const bool is_scattered =
      plan.vector && has(result.axes, *plan.vector) && !result.is_contiguous(*plan.vector);
  return store_cycles * (is_scattered ? 1.2 * lanes_in_register(result, plan, machine) : 1);
}

/// The partial results that differ between the tile's elements and between its lanes.
AxisSet partial_axes(const Nest& nest, const Plan& plan) {
  return ~nest.reducing_axes() | (plan.vector ? AxisSet{1} << *plan.vector : 0);
}

/// Values that the first unrolled loop shares are loaded once, and held while it runs.
double held_values(const Nest& nest, const Plan& plan, const Machine& machine) {
  size_t row = 0;
  while (row < nest.axes.size() &&
         (nest.axes[row].reduces || plan.tile[row] == 1 || row == plan.vector)) {
    ++row;
  }
  double held = 1;
  for (const Operand& operand : nest.operands) {
    if (!operand.is_result && !operand.is_in_epilogue && operand.axes != 0 &&
        row < nest.axes.size() && !has(operand.axes, row)) {
      held +=
          count_in_tile(operand.axes & partial_axes(nest, plan), nest.widest_bytes, plan, machine);
    }
  }
  return held;
}

/// Whether a term needs a register before it is added, as it does unless one instruction does both.
bool holds_its_term(const Nest& nest, const Machine& machine) {
  const bool is_dot = nest.stage->reduction && nest.stage->reduction->body.op() == ir::Op::Dot;
  return nest.combine.cycles > 0 ||
         (is_dot && machine.target().byte_products == ir::ByteProducts::Saturating);
}

double lacking_registers(const Nest& nest, const Plan& plan, const Machine& machine,
                         double partial_results) {
  const double width =
      plan.vector ? machine.registers(plan.tile[*plan.vector], nest.widest_bytes) : 1;
  double needed = width * nest.live_values;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    // What one copy shares with the next is held for it.
    needed += a != plan.vector && plan.tile[a] > 1 && nest.axes[a].shared_work > 0 ? width * 3 : 0;
  }
  if (nest.reducing_axes() != 0) {
    // What goes with a table's row, such as its scale, is one register however wide the tile is.
    const double temporaries =
        std::max(nest.live_values - 2, 0) * (summed_table(nest, plan) != nullptr ? 1 : width);
    needed = partial_results + held_values(nest, plan, machine) + temporaries +
             (holds_its_term(nest, machine) ? 1 : 0);
    for (const Operand& operand : nest.operands) {
      // An operand that is not in the lanes has a value for each term that is unrolled further in.
      const double inner =
          has(operand.axes, plan.vector.value_or(0)) ? width : real(plan.tile.back());
      needed += std::max(held_for_neighbours(operand, plan) * inner - 1, 0.0);
    }
  }
  return std::max(needed - machine.target().vector_registers, 0.0);
}

/// The part of a tile's work that is left once its copies have shared what they can.
double unshared_part(const Nest& nest, const Plan& plan) {
  double part = 1;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    part *= a == plan.vector ? 1 : 1 - nest.axes[a].shared_work * (1 - 1 / real(plan.tile[a]));
  }
  return part;
}

/// Each partial result waits for its own last addition.
double chain_cycles(const Nest& nest, const Plan& plan) {
  if (plan.spread && plan.block[*plan.spread] == plan.tile[*plan.spread]) {
    return 0;  // In a sweep along rows, the next step has other results.
  }
  double in_step = 1;
  double in_tile = 1;
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    if (nest.axes[a].reduces) {
      const int64_t lanes = a == plan.vector ? plan.tile[a] : 1;
      in_step *= real(plan.tile[a] / lanes);
      in_tile *= std::ceil(real(std::min(plan.block[a], nest.axes[a].extent)) / real(lanes));
    }
  }
  return chain_margin * nest.combine.latency * in_step * std::min(in_tile / unhidden_chain, 1.0);
}

/// That of a partial tile of lanes, in whole ones. One that is peeled has only the registers it
/// needs.
double last_vector_cost(const Nest& nest, const Plan& plan, const Machine& machine) {
  if (!plan.vector || !nest.is_on_pixels() || has_blocks(nest, plan, *plan.vector) ||
      nest.axes[*plan.vector].unknowns != 0 || nest.axes[*plan.vector].reduces) {
    return masked_tile_cost;
  }
  const int64_t lanes = plan.tile[*plan.vector];
  const double share =
      machine.registers(nest.axes[*plan.vector].extent % lanes, nest.widest_bytes) /
      machine.registers(lanes, nest.widest_bytes);
  return std::max(share, 0.65) + 0.05;
}

/// The tiles along an axis, with a partial one counted by what it costs.
double tiles_along(const Nest& nest, const Plan& plan, size_t a, int64_t extent, double masked) {
  const double size = real(plan.tile[a]);
  const double rest = real(extent % plan.tile[a]);
  const double partial = a == plan.vector ? masked : std::max(rest / size, 0.4) + 0.1;
  const double count = real(extent / plan.tile[a]) + (rest > 0 ? partial : 0);
  if (nest.axes[a].unknowns == 0 || size == 1 || real(extent) <= size) {
    return count;
  }
  return (count + real(extent) / size + (a == plan.vector ? masked - 0.5 : 0.2)) / 2;
}

/// Storing one tile's results, or adding them to the totals.
double flush_cycles(const Nest& nest, const Plan& plan, const StepCost& step,
                    const Machine& machine) {
  const Operand& result = nest.result();
  const double stores = count_in_tile(result.axes, result.bytes, plan, machine);
  double cycles = stores * write_cycles(result, plan, machine);
  if (plan.vector && nest.axes[*plan.vector].reduces) {
    cycles += stores * across_lanes_cycles + step.partial_results * 0.5;
  }
  return cycles;
}

/// Only AVX-512 masks parts of a word. Elsewhere an axis that never fills its vector, as three
/// channels of bytes do not, is moved lane by lane.
double short_vector_cycles(const Nest& nest, const Plan& plan, const Machine& machine) {
  if (!plan.vector || machine.target().vector_bytes == 64) {
    return 0;
  }
  const Axis& axis = nest.axes[*plan.vector];
  if (axis.unknowns != 0 || axis.extent >= plan.tile[*plan.vector]) {
    return 0;
  }
  double accesses = 0;
  for (const Operand& operand : nest.operands) {
    if (operand.is_contiguous(*plan.vector) && axis.extent * operand.bytes % 4 != 0) {
      accesses +=
          std::max(operand.reads, 1.0) * count_in_tile(operand.axes, operand.bytes, plan, machine);
    }
  }
  return accesses * real(axis.extent) * masked_lane_cycles;
}

double epilogue_cycles(const Nest& nest, const Plan& plan, const Machine& machine) {
  double cycles = 0;
  for (const Work& work : nest.work) {
    cycles +=
        work.is_in_epilogue ? work.cycles * count_in_tile(work.axes, work.bytes, plan, machine) : 0;
  }
  for (const Operand& operand : nest.operands) {
    if (operand.is_in_epilogue) {
      cycles += operand.reads * read_cycles(operand, plan, machine) *
                count_in_tile(operand.axes, operand.bytes, plan, machine);
    }
  }
  return cycles;
}

}  // namespace

double read_cycles(const Operand& operand, const Plan& plan, const Machine& machine) {
  if (!plan.vector || !has(operand.axes, *plan.vector)) {
    return load_cycles * (plan.vector && operand.bytes < 4 ? 2 : 1);
  }
  if (operand.is_contiguous(*plan.vector)) {
    return load_cycles;
  }
  const double repeats =
      std::ranges::find(operand.steps, *plan.vector, &Operand::Step::axis)->repeats;
  if (const double lanes = lanes_in_register(operand, plan, machine);
      repeats > 1 && std::fmod(real(plan.tile[*plan.vector]), repeats) == 0) {
    return std::min(std::ceil(lanes / repeats) * load_cycles, 2.0) +
           (repeats < lanes ? blend_cycles : 0);
  }
  const double stride = operand.stride(*plan.vector);
  if (stride <= most_shuffled_stride && !has(operand.irregular, *plan.vector)) {
    return shuffled_load_cycles * stride;
  }
  return is_transposed_in_registers(operand, plan)
             ? 1.8
             : (has(operand.irregular, *plan.vector) ? 1.4 : 0.9) *
                   lanes_in_register(operand, plan, machine);
}

StepCost step_cost(const Nest& nest, const Plan& plan, const Machine& machine) {
  const std::optional<StepCost> on_matrix_unit = matrix_step_cost(nest, plan, machine);
  return on_matrix_unit ? *on_matrix_unit : vector_step_cost(nest, plan, machine);
}

StepCost vector_step_cost(const Nest& nest, const Plan& plan, const Machine& machine) {
  const bool reduces = nest.reducing_axes() != 0;
  // What the innermost loop does not move is computed before it.
  const AxisSet moving = reduces       ? nest.reducing_axes()
                         : plan.vector ? AxisSet{1} << *plan.vector
                                       : ~AxisSet{0};
  double arithmetic = 0;
  for (const Work& work : nest.work) {
    if (!work.is_in_epilogue && (work.axes & moving) != 0) {
      arithmetic += work.cycles * count_in_tile(work.axes, work.bytes, plan, machine);
    }
  }
  double loads = 0;
  for (size_t n = 1; n < nest.operands.size(); ++n) {
    const Operand& operand = nest.operands[n];
    if (!operand.is_in_epilogue && (operand.axes & moving) != 0) {
      const bool is_packed = operand.is_packed || plan.packing[n] != Packing::None;
      loads += operand.reads * count_in_tile(operand.axes, operand.bytes, plan, machine) *
               (is_packed ? load_cycles
                          : read_cycles(operand, plan, machine) * unshared_reads(operand, plan));
    }
  }
  StepCost step;
  double stores = 0;
  double waiting = 0;
  if (reduces) {
    step.partial_results =
        count_in_tile(partial_axes(nest, plan), nest.partial_bytes, plan, machine);
    arithmetic +=
        nest.combine.cycles * count_in_tile(~AxisSet{0}, nest.partial_bytes, plan, machine);
    waiting = chain_cycles(nest, plan);
    arithmetic += summed_table(nest, plan) != nullptr ? row_cycles : 0;
  } else {
    const Operand& result = nest.result();
    arithmetic *= unshared_part(nest, plan);
    loads = (loads + short_vector_cycles(nest, plan, machine)) * unshared_part(nest, plan);
    stores = count_in_tile(result.axes, result.bytes, plan, machine) *
             write_cycles(result, plan, machine);
  }
  step.instructions = 2 * (arithmetic + loads) + stores + loop_instructions;
  step.spills = lacking_registers(nest, plan, machine, step.partial_results);
  step.cycles = std::max(overlapped({arithmetic, loads, stores}), waiting) +
                step.spills * spill_cycles + exposed_latency * std::max(nest.latency - 8, 0.0);
  step.cycles =
      std::max(step.cycles, step.instructions / instructions_per_cycle) + (reduces ? 0.1 : 0.5);
  return step;
}

double compute_cycles(const Nest& nest, const Plan& plan, const StepCost& step,
                      const Counts& extents, const Machine& machine) {
  const bool shifts = shifts_last_vector(nest, plan);
  double tiles = 1;
  double steps = 1;    // Of the reduction, for one tile.
  double flushes = 1;  // Of one tile.
  double rows = 1;     // Runs of the innermost loop over elements.
  double masked_rows = 0;
  size_t innermost = nest.axes.size();
  for (size_t a = 0; a < nest.axes.size(); ++a) {
    const double count =
        tiles_along(nest, plan, a, extents[a], shifts ? 1 : last_vector_cost(nest, plan, machine));
    if (nest.axes[a].reduces) {
      steps *= count;
      flushes *= std::ceil(real(extents[a]) / real(plan.block[a]));
    } else if (!nest.axes[a].is_pinned) {
      tiles *= count;
      innermost = innermost == plan.vector ? innermost : a;
    }
  }
  if (innermost < nest.axes.size()) {
    const int64_t extent = extents[innermost];
    rows = tiles /
           std::ceil(real(std::min(plan.block[innermost], extent)) / real(plan.tile[innermost]));
    if (innermost == plan.vector && !shifts && extent % machine.lanes(nest.result().bytes) != 0) {
      masked_rows = tiles / std::ceil(real(extent) / real(plan.tile[innermost]));
    }
  }
  double cycles = tiles * steps * step.cycles + rows * flushes * loop_restart_cycles +
                  masked_rows * flushes * masked_store_cycles;
  if (nest.reducing_axes() != 0) {
    const double exit = steps > 1.5 * flushes ? tile_exit_cycles : 1;
    const double passes = flushes > 1 ? flushes * 1.2 + 2 : 1;  // Totals are cleared, and finished.
    cycles += tiles * (flushes * exit + passes * flush_cycles(nest, plan, step, machine));
  }
  return cycles + tiles * epilogue_cycles(nest, plan, machine);
}

}  // namespace weft::autosched
