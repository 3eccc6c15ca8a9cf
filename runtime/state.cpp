// What a kernel's prepare step leaves for its runs. Nothing changes it once it is filled.
#include <algorithm>
#include <array>
#include <span>

#include <utility>
#include "runtime/abi.h"
#include "runtime/error.h"
#include "runtime/gpu/call.h"
#include "runtime/sparse/arena.h"
#include "runtime/sparse_abi.h"
#include "runtime/strides.h"

namespace weft::runtime {
namespace {

struct KeptOperand {
  weft_rt_operand operand;
  std::array<int64_t, max_rank> shape;  // The caller's descriptor need not outlive the state.
  void* copy;                           // Of a strided input, or null.
};

}  // namespace
}  // namespace weft::runtime

/// The arrays follow it in the same block. They grow as they are filled, so that a state that
/// could not be completed can be released.
struct weft_rt_state {
  weft::runtime::KeptOperand* operands;
  size_t operand_count;
  void** buffers;
  size_t buffer_count;
  weft_rt_arena* arena;  // Or null.
};

namespace weft::runtime {
namespace {

bool keep_operand(weft_rt_state& state, weft_rt_operand& operand) {
  void* copy = nullptr;
  if (operand.strides != nullptr) {
    if (make_compact(operand) != WEFT_OK) {
      return false;
    }
    copy = operand.origin = operand.data;
    operand.strides = nullptr;
    operand.low = operand.high = 0;  // No argument can overlap the copy.
  }
  KeptOperand& kept = state.operands[state.operand_count++];
  kept = {.operand = operand, .copy = copy};
  std::copy_n(operand.shape, operand.rank, kept.shape.begin());
  kept.operand.shape = kept.shape.data();
  return true;
}

bool add_buffer(weft_rt_state& state, int64_t bytes, const char* name) {
  void* buffer = weft_rt_allocate_for(bytes, name);
  state.buffers[state.buffer_count++] = buffer;
  return buffer != nullptr;
}

}  // namespace
}  // namespace weft::runtime

int32_t weft_rt_reset(weft_rt_state** state) {
  if (state == nullptr) {
    return weft::runtime::fail(WEFT_BAD_ARGUMENT, "the place for the prepared state is null");
  }
  *state = nullptr;
  return WEFT_OK;
}

int32_t weft_rt_keep(weft_rt_state** result, weft_rt_operand* operands, int32_t count,
                     const int64_t* sizes, const char* const* names, void** buffers,
                     int32_t buffer_count) {
  using namespace weft::runtime;
  const size_t bytes =
      sizeof(weft_rt_state) + count * sizeof(KeptOperand) + buffer_count * sizeof(void*);
  auto* state = static_cast<weft_rt_state*>(weft_rt_allocate(static_cast<int64_t>(bytes)));
  if (state == nullptr) {
    return WEFT_OUT_OF_MEMORY;
  }
  auto* kept = reinterpret_cast<KeptOperand*>(state + 1);
  *state = {.operands = kept, .buffers = reinterpret_cast<void**>(kept + count)};

  const auto keep = [&](weft_rt_operand& operand) { return keep_operand(*state, operand); };
  const auto add = [&](int64_t size) {
    return add_buffer(*state, size, names[state->buffer_count]);
  };
  if (!std::all_of(operands, operands + count, keep) ||
      !std::all_of(sizes, sizes + buffer_count, add)) {
    weft_rt_release(state);
    return WEFT_OUT_OF_MEMORY;
  }
  std::copy_n(state->buffers, buffer_count, buffers);
  *result = state;
  return WEFT_OK;
}

int32_t weft_rt_keep_arena(weft_rt_state** state, weft_rt_arena* arena, int32_t status) {
  if (status == WEFT_OK && arena->gpu != nullptr) {
    status = arena->gpu->end(status, true);
  }
  if (status != WEFT_OK) {
    weft_rt_release(std::exchange(*state, nullptr));
    return weft_rt_close_arena(arena, status);
  }
  (*state)->arena = arena;
  return WEFT_OK;
}

int32_t weft_rt_recall(const weft_rt_state* state, weft_rt_operand* operands, void** buffers) {
  if (state == nullptr) {
    return weft::runtime::fail(WEFT_BAD_ARGUMENT,
                               "the prepared state is null; pass what the prepare function gave");
  }
  for (size_t i = 0; i < state->operand_count; ++i) {
    operands[i] = state->operands[i].operand;
  }
  std::copy_n(state->buffers, state->buffer_count, buffers);
  return WEFT_OK;
}

weft::runtime::gpu::Call* weft::runtime::gpu::preparation_of(const weft_rt_state& state) {
  return state.arena->gpu;
}

int32_t weft_rt_release(weft_rt_state* state) {
  if (state != nullptr) {
    for (const auto& kept : std::span(state->operands, state->operand_count)) {
      weft_rt_free(kept.copy);
    }
    std::for_each_n(state->buffers, state->buffer_count, weft_rt_free);
    weft_rt_close_arena(state->arena, WEFT_OK);
    weft_rt_free(state);
  }
  return WEFT_OK;
}
