#include "runtime/sim/launch.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>
#include <span>

#include "runtime/sim/fault.h"
#include "runtime/sim/instructions.h"

namespace weft::sim {
namespace {

std::span<const Parameter> parameters_of(const Kernel& kernel) {
  return {kernel.entry->parameters, static_cast<size_t>(kernel.entry->parameter_count)};
}

void check_limits(const Kernel& kernel, const Shape& shape) {
  const auto require = [&](int64_t amount, int64_t least, int64_t most, const char* what,
                           Result result = Result::InvalidValue) {
    if (amount < least || amount > most) {
      throw Fault(result,
                  fmt::format("kernel `{}` is launched with {} {}, but {} to {} are allowed",
                              kernel.entry->name, amount, what, least, most));
    }
  };
  require(shape.grid.x, 1, max_grid_width, "blocks along x");
  require(shape.grid.y, 1, max_grid_height, "blocks along y");
  require(shape.grid.z, 1, max_grid_height, "blocks along z");
  require(shape.block_threads, 1, std::min(kernel.max_threads, max_block_threads),
          "threads in a block");
  require(shape.shared_bytes, 0, kernel.max_shared_bytes, "bytes of shared memory");
  int64_t bytes = 0;
  for (const Parameter& parameter : parameters_of(kernel)) {
    bytes += parameter.is_pointer ? sizeof(Address) : parameter.bytes;
  }
  require(bytes, 0, max_parameter_bytes, "bytes of arguments");
  if (shape.is_cooperative) {
    require(shape.blocks(), 1,
            multiprocessors * resident_blocks(shape.block_threads, shape.shared_bytes),
            "cooperating blocks", Result::CooperativeLaunchTooLarge);
  }
}

Address address_in(const void* value) {
  Address address = 0;
  std::memcpy(&address, value, sizeof address);
  return address;
}

/// Only memory that some parameter can write has races, so the rest needs no shadow.
std::map<const Allocation*, Shadow> lay_out_shadows(Launch& launch, Memory& memory,
                                                    void* const* values) {
  std::map<const Allocation*, Shadow> shadows;
  launch.shared_shadow = {nullptr, Shadow::words_in(launch.shape.shared_bytes), true};
  int64_t words = launch.shared_shadow.words;
  for (const Parameter& parameter : parameters_of(launch.kernel)) {
    const void* value = *values++;
    Allocation* allocation = parameter.is_writable ? memory.near(address_in(value)) : nullptr;
    if (allocation != nullptr && !shadows.contains(allocation)) {
      allocation->may_be_written = true;
      words += shadows[allocation].words = Shadow::words_in(allocation->bytes);
    }
  }
  Cell* next = launch.races.begin_launch(4 * words);
  const auto place = [&](Shadow& shadow) {
    shadow.cells = next;
    next += 4 * shadow.words;
  };
  place(launch.shared_shadow);
  for (auto& [allocation, shadow] : shadows) {
    place(shadow);
  }
  return shadows;
}

/// A bad pointer is a fault only once it is used, as on a device.
void bind_arguments(Launch& launch, Memory& memory, void* const* values) {
  std::map<const Allocation*, Shadow> shadows = lay_out_shadows(launch, memory, values);
  const std::span<const Parameter> parameters = parameters_of(launch.kernel);
  launch.regions.resize(parameters.size());
  for (size_t i = 0; i < parameters.size(); ++i) {
    Region& region = launch.regions[i];
    Argument& argument = launch.arguments.emplace_back(Argument{{&region, 0}, values[i]});
    if (!parameters[i].is_pointer) {
      continue;
    }
    region.launch = &launch;
    region.name = launch.kernel.parameter_names[i];
    region.element_bytes = parameters[i].bytes;
    const Address address = address_in(values[i]);
    const Allocation* allocation = memory.near(address);
    if (allocation == nullptr) {
      region.unusable = describe_stray(address);
    } else if (allocation->device != launch.kernel.module->device()) {
      region.unusable = "a pointer to another device's memory";
    } else if (!allocation->may_be_written) {
      region.unusable = "memory that nothing has written, so a copy to the device may be missing";
    } else {
      region.data = allocation->data.get();
      region.end = allocation->bytes;
      region.shadow = shadows[allocation];
      region.is_observed = region.shadow.cells != nullptr || launch.tally;
      argument.pointer.offset = address - allocation->address;
    }
  }
}

/// Whether the block has ended.
bool take_turn(Launch& launch, Block& block, uint64_t turn) {
  launch.block = &block;
  launch.registers.block = launch.block_at(turn);
  launch.races.begin_block();
  return block.run();
}

void run_independent_blocks(Launch& launch) {
  Block block(launch);
  launch.races.begin_phase();
  for (uint64_t turn = 0; turn < launch.shape.blocks(); ++turn) {
    block.reset();
    take_turn(launch, block, turn);
  }
}

void run_cooperating_blocks(Launch& launch) {
  std::deque<Block> blocks;
  for (uint64_t turn = 0; turn < launch.shape.blocks(); ++turn) {
    blocks.emplace_back(launch).reset();
  }
  for (bool has_ended = false; !has_ended;) {
    launch.races.begin_phase();
    has_ended = take_turn(launch, blocks[0], 0);
    for (uint64_t turn = 1; turn < blocks.size(); ++turn) {
      if (take_turn(launch, blocks[turn], turn) != has_ended) {
        throw Fault(Result::LaunchFailed,
                    fmt::format("divergent barrier: of this block and block {}, one has ended and "
                                "one waits at `grid_barrier`",
                                to_string(launch.block_at(0))));
      }
    }
    if (!has_ended) {
      launch.count(&KernelCounts::grid_barriers);
    }
  }
}

Fault located(const Fault& fault, const Launch& launch) {
  const Registers& registers = launch.registers;
  std::string report =
      fmt::format("kernel `{}`, line {}, block {}, thread {}: {}", launch.kernel.entry->name,
                  registers.line, to_string(registers.block), registers.thread.x, fault.what());
  for (const int line :
       {registers.line, fault.other_line == registers.line ? 0 : fault.other_line}) {
    if (line != 0) {
      report += fmt::format("\n{:>6} | {}", line, launch.kernel.module->line(line));
    }
  }
  return {fault.result, report};
}

void add_to(Counts& counts, const KernelCounts& launched) {
  auto known = std::ranges::find(counts.kernels, launched.name, &KernelCounts::name);
  if (known == counts.kernels.end()) {
    known = counts.kernels.insert(known, {launched.name});
  }
  *known += launched;
}

}  // namespace

int resident_blocks(int64_t block_threads, int64_t shared_bytes) {
  const int64_t warps = (block_threads + warp_lanes - 1) / warp_lanes;
  return std::min<int64_t>({multiprocessor_blocks, multiprocessor_threads / (warps * warp_lanes),
                            multiprocessor_shared_bytes / (shared_bytes + reserved_shared_bytes)});
}

void launch(Machine& machine, const Kernel& kernel, const Shape& shape, void* const* values) {
  check_limits(kernel, shape);
  if (values == nullptr && kernel.entry->parameter_count > 0) {
    throw Fault(Result::InvalidValue,
                fmt::format("kernel `{}` is launched without arguments", kernel.entry->name));
  }
  Launch launch{kernel,         shape,         kernel.module->registers(),
                machine.fibers, machine.races, Turns(machine.order, shape.blocks())};
  if (machine.counts) {
    launch.tally.emplace(kernel, shape.blocks(), shape.block_threads);
  }
  bind_arguments(launch, machine.memory, values);
  launch.registers = {.block_size = {static_cast<unsigned>(shape.block_threads), 1, 1},
                      .grid_size = shape.grid,
                      .launch = &launch,
                      .instructions = instructions()};
  try {
    (shape.is_cooperative ? run_cooperating_blocks : run_independent_blocks)(launch);
  } catch (const Fault& fault) {
    machine.fibers.abandon();
    throw located(fault, launch);
  } catch (const std::bad_alloc&) {
    machine.fibers.abandon();
    throw;
  }
  if (machine.counts) {
    add_to(*machine.counts, launch.tally->counts());
  }
}

Dimensions Launch::block_at(uint64_t turn) const {
  const uint64_t number = turns.block_at(turn);
  const uint64_t row = number / shape.grid.x;
  return {static_cast<unsigned>(number % shape.grid.x), static_cast<unsigned>(row % shape.grid.y),
          static_cast<unsigned>(row / shape.grid.y)};
}

std::string to_string(Dimensions index) {
  return fmt::format("({}, {}, {})", index.x, index.y, index.z);
}

}  // namespace weft::sim
