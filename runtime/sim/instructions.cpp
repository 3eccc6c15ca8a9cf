#include "runtime/sim/instructions.h"

#include <fmt/core.h>
#include <weft/half.h>

#include <bit>
#include <cstring>
#include <optional>

#include "runtime/sim/accesses.h"
#include "runtime/sim/fault.h"
#include "runtime/sim/launch.h"
#include "runtime/sim/tensor_cores.h"

namespace weft::sim {
namespace {

template <class Visit>
void for_each_lane(const Meeting& meeting, Visit visit) {
  for (uint32_t rest = meeting.lanes; rest != 0; rest &= rest - 1) {
    visit(std::countr_zero(rest));
  }
}

void order_lanes(Launch& launch, const Meeting& meeting) {
  launch.races.pass_warp_barrier(meeting.warp, meeting.lanes);
  launch.count(&KernelCounts::warp_barriers);
}

void warp_barrier(Launch* launch, unsigned mask) {
  static constexpr Collective collective{"__syncwarp", false, order_lanes};
  launch->block->meet(collective, mask, nullptr);
}

void grid_barrier(Place state) {
  Launch& launch = *state.region->launch;
  if (!launch.shape.is_cooperative) {
    throw Fault(Result::LaunchFailed, "`grid_barrier` needs a cooperative launch");
  }
  uint16_t arrivals = 0;
  std::memcpy(&arrivals, update(state, sizeof(uint32_t)), sizeof arrivals);
  if (arrivals != 0) {
    throw Fault(Result::LaunchFailed, "the state of `grid_barrier` was not set to zero");
  }
  launch.block->wait_for_grid();
}

struct Shuffle {
  unsigned value;
  int source;
  std::optional<unsigned> result;
};

void exchange_values(Launch& launch, const Meeting& meeting) {
  launch.count(&KernelCounts::shuffles);
  for_each_lane(meeting, [&](int lane) {
    auto& self = meeting.of<Shuffle>(lane);
    if ((meeting.lanes >> self.source & 1) != 0) {
      self.result = meeting.of<Shuffle>(self.source).value;
    }
  });
}

unsigned shuffle(Launch* launch, unsigned mask, unsigned value, int lane) {
  static constexpr Collective collective{"shuffle", false, exchange_values};
  Shuffle operands{value, lane};
  launch->block->meet(collective, mask, &operands);
  if (!operands.result) {
    throw Fault(
        Result::LaunchFailed,
        fmt::format("a shuffle with mask {:#010x} reads lane {}, which takes no part", mask, lane));
  }
  return *operands.result;
}

struct Ballot {
  unsigned value;
  unsigned sought;
  unsigned lanes = 0;  // Whose value is the one sought.
};

void count_votes(Launch& /*launch*/, const Meeting& meeting) {
  for_each_lane(meeting, [&](int lane) {
    auto& self = meeting.of<Ballot>(lane);
    for_each_lane(meeting, [&](int other) {
      self.lanes |= unsigned{meeting.of<Ballot>(other).value == self.sought} << other;
    });
  });
}

unsigned vote(Launch* launch, unsigned mask, unsigned value, Vote kind) {
  static constexpr Collective ballot{"__ballot_sync", false, count_votes};
  static constexpr Collective match{"__match_any_sync", false, count_votes};
  Ballot operands = kind == Vote::Ballot ? Ballot{value != 0, 1} : Ballot{value, value};
  launch->block->meet(kind == Vote::Ballot ? ballot : match, mask, &operands);
  return operands.lanes;
}

}  // namespace

const Instructions& instructions() {
  static constexpr Instructions table{
      .load = {load<1>, load<2>, load<4>, load<8>, load<16>},
      .store = {store<1>, store<2>, store<4>, store<8>, store<16>},
      .update = update,
      .shared =
          [](Launch* launch, long long offset, long long count, int element_bytes) {
            return &launch->block->shared_part(offset, count, element_bytes);
          },
      .start_copy = start_copy,
      .commit_copies = commit_copies,
      .wait_for_copies = wait_for_copies,
      .block_barrier = [](Launch* launch) { launch->block->wait_for_block(); },
      .warp_barrier = warp_barrier,
      .grid_barrier = grid_barrier,
      .shuffle = shuffle,
      .vote = vote,
      .load_matrices = load_matrices,
      .mma = mma,
      .widen_half = [](uint16_t bits) { return static_cast<float>(Float16::from_bits(bits)); },
      .narrow =
          [](float value, Operand type) {
            return type == Operand::F16 ? Float16(value).bits() : BFloat16(value).bits();
          },
      .fail = [](Launch* /*launch*/,
                 const char* cause) { throw Fault(Result::LaunchFailed, cause); },
  };
  return table;
}

}  // namespace weft::sim
