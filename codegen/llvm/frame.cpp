#include "codegen/llvm/frame.h"

#include <weft/status.h>

#include <algorithm>

#include "codegen/llvm/stack_lifetime.h"
#include "codegen/passes/reuse_buffers.h"
#include "ir/limits.h"

namespace weft::codegen {
namespace {

using ir::Scalar;

constexpr int64_t stack_budget = 128 << 10;

/// A count that overflows is -1, and stays so unless a later extent is 0.
Value count_bytes(Builder& builder, ir::Type element, const std::vector<Value>& extents) {
  Value bytes = builder.i64(element.bytes());
  for (Value extent : extents) {
    Value product = builder.call_intrinsic("llvm.umul.with.overflow", {bytes, extent});
    Value overflowed = LLVMBuildExtractValue(builder.get(), product, 1, "");
    bytes = builder.select(overflowed, builder.i64(-1),
                           LLVMBuildExtractValue(builder.get(), product, 0, ""));
  }
  return bytes;
}

}  // namespace

Frame::Frame(Builder& builder)
    : builder_(builder),
      status_(builder.variable(builder.i32(WEFT_OK), "status")),
      exit_(builder.label("exit")) {}

Binding Frame::allocate(const ir::Symbol& buffer, const std::vector<Value>& extents,
                        const ir::Symbol& replaces) {
  auto replaced = std::ranges::find(live_, replaces, &Live::buffer);
  if (replaced != live_.end() && !replaced->scratch) {
    end_stack_lifetime(builder_, replaced->stack_slot);
    live_.erase(replaced);
    replaced = live_.end();
  }
  if (const std::optional<int64_t> bytes = stack_bytes(buffer.type(), extents)) {
    LLVMTypeRef array = LLVMArrayType2(builder_.memory_type(buffer.type()),
                                       std::max<int64_t>(*bytes / buffer.type().bytes(), 1));
    live_.push_back({buffer, begin_stack_lifetime(builder_, array, buffer.name()), *bytes});
    return {live_.back().stack_slot, builder_.new_alias_tag()};
  }
  Live& live =
      replaced != live_.end() ? *replaced : live_.emplace_back(Live{.scratch = free_slot()});
  live.buffer = buffer;
  const Slot& slot = *live.scratch;
  return {reserve(slot, count_bytes(builder_, buffer.type(), extents), buffer.name()), slot.tag};
}

void Frame::block(bool will_repeat, const std::function<void()>& emit) {
  const size_t outer = live_.size();
  emit();
  for (; live_.size() > outer; live_.pop_back()) {
    const Live& live = live_.back();
    if (!live.scratch) {
      end_stack_lifetime(builder_, live.stack_slot);
    } else if (!will_repeat) {
      release(*live.scratch);
    }
  }
}

void Frame::exit(Value status) {
  builder_.store(status, status_);
  builder_.leave(exit_);
}

void Frame::exit_unless_zero(Value status) {
  builder_.if_rarely(builder_.is_nonzero(status), [&] { exit(status); });
}

Value Frame::finish() {
  builder_.jump(exit_);
  builder_.enter(exit_);
  for (const Slot& slot : slots_) {
    release(slot);
  }
  return builder_.load(builder_.type(Scalar::I32), status_);
}

std::optional<int64_t> Frame::stack_bytes(ir::Type element, const std::vector<Value>& extents) {
  int64_t bytes = element.bytes();
  for (Value value : extents) {
    const int64_t extent = builder_.constant_of(value).value_or(-1);
    if (extent < 0 || extent > ir::max_stack_buffer_bytes ||
        bytes * extent > ir::max_stack_buffer_bytes) {
      return std::nullopt;
    }
    bytes *= extent;
  }
  int64_t total = bytes;
  for (const Live& live : live_) {
    total += live.stack_bytes;
  }
  return total <= stack_budget || bytes <= register_file_bytes ? std::optional(bytes)
                                                               : std::nullopt;
}

/// Blocks nest, so the slots in use are the first few. Buffers that are never live together,
/// such as those of a full tile and of an edge, thus share their memory.
Frame::Slot Frame::free_slot() {
  const size_t in_use =
      std::ranges::count_if(live_, [](const Live& live) { return live.scratch.has_value(); });
  if (in_use == slots_.size()) {
    slots_.push_back({builder_.variable(LLVMConstNull(builder_.type(Scalar::Handle)), "scratch"),
                      builder_.variable(builder_.i64(0), "scratch.limit"),
                      builder_.new_alias_tag()});
  }
  return slots_[in_use];
}

Value Frame::reserve(const Slot& slot, Value bytes, const std::string& name) {
  LLVMTypeRef pointer = builder_.type(Scalar::Handle);
  Value limit = builder_.load(LLVMTypeOf(bytes), slot.limit);
  builder_.if_rarely(builder_.compare(LLVMIntUGE, bytes, limit), [&] {
    release(slot);
    Value memory = builder_.call("weft_rt_allocate_for", pointer, {bytes, builder_.text(name)});
    builder_.if_rarely(builder_.is_zero(memory), [&] { exit(builder_.i32(WEFT_OUT_OF_MEMORY)); });
    builder_.store(memory, slot.address);
    builder_.store(builder_.add(bytes, builder_.i64(1)), slot.limit);
  });
  return builder_.load(pointer, slot.address);
}

void Frame::release(const Slot& slot) {
  LLVMTypeRef pointer = builder_.type(Scalar::Handle);
  Value memory = builder_.load(pointer, slot.address);
  // With this test, LLVM drops the call wherever it can see that the slot is empty.
  builder_.if_else(builder_.is_nonzero(memory),
                   [&] { builder_.call("weft_rt_free", builder_.void_type(), {memory}); });
  builder_.store(LLVMConstNull(pointer), slot.address);
  builder_.store(builder_.i64(0), slot.limit);
}

}  // namespace weft::codegen
