#include "codegen/llvm/memory.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <limits>
#include <optional>
#include <set>
#include <vector>

#include "codegen/llvm/conversion.h"
#include "codegen/llvm/lane_copy.h"
#include "codegen/llvm/target_features.h"
#include "ir/instruction_sets.h"

namespace weft::codegen {
namespace {

using ir::Scalar;

constexpr int64_t irregular = std::numeric_limits<int64_t>::max();
constexpr int64_t largest_shuffled_stride = 4;
constexpr int most_unrolled_lanes = 32;
/// Fewer are copied one by one, by a helper that spares the registers of a tile.
constexpr int least_spanned_lanes = 16;
constexpr size_t most_runs = 3;

/// The stride if it is a constant, and otherwise `irregular`.
int64_t step_of(Builder& builder, const Access& access) {
  return access.stride != nullptr ? builder.constant_of(access.stride).value_or(irregular)
                                  : irregular;
}

Value element_address(Builder& builder, const Access& access, Value offset) {
  return builder.address(builder.memory_type(access.type.element()), access.start, offset);
}

/// Indices that were just loaded are loaded again one by one, which costs less than taking their
/// vector apart. The new loads stand beside the old one, so they see the same memory.
Value index_in_lane(Builder& builder, Value indices, int lane) {
  const bool is_widened = LLVMIsASExtInst(indices) != nullptr;
  Value loaded = is_widened ? LLVMGetOperand(indices, 0) : indices;
  if (LLVMIsALoadInst(loaded) == nullptr ||
      LLVMIsAAllocaInst(LLVMGetOperand(loaded, 0)) != nullptr) {
    return builder.lane(indices, lane);
  }
  LLVMTypeRef element = LLVMGetElementType(LLVMTypeOf(loaded));
  const Label here = builder.current();
  LLVMPositionBuilderBefore(builder.get(), loaded);
  Value address = builder.address(element, LLVMGetOperand(loaded, 0), builder.i64(lane));
  Value index = builder.load(element, address);
  LLVMPositionBuilderAtEnd(builder.get(), here);
  return builder.resize(index, builder.integer_type(64), true);
}

Value lane_address(Builder& builder, const Access& access, int lane) {
  return element_address(builder, access,
                         access.indices != nullptr
                             ? index_in_lane(builder, access.indices, lane)
                             : builder.multiply(access.stride, builder.i64(lane)));
}

Value indices_of(Builder& builder, const Access& access) {
  if (access.indices != nullptr) {
    return access.indices;
  }
  return builder.multiply(builder.splat(access.stride, access.type.lanes),
                          builder.multiples({Scalar::I64, access.type.lanes}, 1));
}

/// The same elements, last lane first.
Access reversed(Builder& builder, Access access) {
  access.start = lane_address(builder, access, access.type.lanes - 1);
  access.stride = builder.subtract(builder.i64(0), access.stride);
  access.mask = access.mask != nullptr ? builder.reverse(access.mask) : nullptr;
  return access;
}

/// Calls `llvm.masked.*`: a store of `stored`, or a load if that is null.
Value call_masked(Builder& builder, const char* name, const Access& access, Value address,
                  Value stored, int alignment = 0) {
  alignment = alignment != 0 ? alignment : access.type.bytes();
  LLVMTypeRef type = builder.memory_type(access.type);
  Value callee = builder.intrinsic(name, {type, LLVMTypeOf(address)});
  Value mask = access.mask != nullptr
                   ? access.mask
                   : LLVMConstAllOnes(builder.type({Scalar::Bool, access.type.lanes}));
  std::vector<Value> args = stored != nullptr ? std::vector{stored, address, mask}
                                              : std::vector{address, mask, LLVMConstNull(type)};
  const int past_address = stored != nullptr ? 2 : 1;
  // Before LLVM 22, the alignment is an argument.
  if (LLVMCountParams(callee) > args.size()) {
    args.insert(args.begin() + past_address, builder.i32(alignment));
  }
  Value call = builder.call(callee, args);
  LLVMAddCallSiteAttribute(call, past_address, attribute(builder.module(), "align", alignment));
  builder.set_metadata(call, "tbaa", access.tag);
  return call;
}

Value plain_load(Builder& builder, const Access& access, ir::Type type, Value address) {
  return builder.load(builder.memory_type(type), address, type.bytes(), access.tag);
}

Value load_scalar(Builder& builder, const Access& access) {
  const auto load = [&] {
    return plain_load(builder, access, access.type.element(), access.start);
  };
  if (access.mask == nullptr) {
    return load();
  }
  return builder.choose(builder.is_nonzero(builder.mask_bits(access.mask)), load,
                        [&] { return LLVMConstNull(builder.memory_type(access.type.element())); });
}

Value load_broadcast(Builder& builder, const Access& access) {
  Value all = builder.splat(load_scalar(builder, access), access.type.lanes);
  return access.mask != nullptr ? builder.select(access.mask, all, LLVMConstNull(LLVMTypeOf(all)))
                                : all;
}

/// All that lies between two elements of a buffer exists too.
Value load_between_active_lanes(Builder& builder, const Access& access) {
  LLVMTypeRef type = builder.memory_type(access.type);
  Value bits = builder.freeze(builder.mask_bits(access.mask));
  const auto idle_lanes = [&](const char* counter) {
    return builder.resize(
        builder.call_intrinsic(counter, {bits, LLVMConstNull(builder.integer_type(1))}),
        builder.integer_type(64), false);
  };
  const auto load = [&] {
    Value first = idle_lanes("llvm.cttz");
    Value count = builder.subtract(builder.i64(access.type.lanes),
                                   builder.add(first, idle_lanes("llvm.ctlz")));
    Value all =
        load_span(builder, access.type, element_address(builder, access, first), first, count);
    return builder.select(access.mask, all, LLVMConstNull(type));
  };
  return builder.choose(builder.is_nonzero(bits), load, [&] { return LLVMConstNull(type); });
}

Value load_contiguous(Builder& builder, const Access& access) {
  if (access.mask == nullptr) {
    return plain_load(builder, access, access.type, access.start);
  }
  if (has_masked_moves(builder.target(), access.type.bytes())) {
    return call_masked(builder, "llvm.masked.load", access, access.start, nullptr);
  }
  const auto by_lane = [&] {
    return access.type.lanes >= least_spanned_lanes
               ? load_between_active_lanes(builder, access)
               : load_by_lane(builder, {access.type, access.start, nullptr, access.mask});
  };
  const int in_word = 4 / std::min(access.type.bytes(), 4);
  const int words = access.type.lanes / in_word;
  if (!has_masked_moves(builder.target(), 4) || access.type.lanes % in_word != 0 || words < 2) {
    return by_lane();
  }
  // Narrow lanes usually stop at the end of a word.
  Access whole{{Scalar::U32, words}, access.tag, access.start};
  whole.mask =
      builder.shuffle(access.mask, access.mask, words, [&](int word) { return word * in_word; });
  Value again = builder.shuffle(whole.mask, whole.mask, access.type.lanes,
                                [&](int lane) { return lane / in_word; });
  const auto by_word = [&] {
    return builder.convert(
        LLVMBitCast,
        call_masked(builder, "llvm.masked.load", whole, access.start, nullptr, access.type.bytes()),
        builder.memory_type(access.type));
  };
  return builder.choose(
      builder.is_zero(builder.mask_bits(builder.binary(LLVMXor, again, access.mask))), by_word,
      by_lane);
}

/// Covers the span with whole vectors, the last of them moved back to end on the last element.
Value load_and_shuffle(Builder& builder, const Access& access, int step) {
  const int lanes = access.type.lanes;
  const int span = (lanes - 1) * step + 1;
  Value result = LLVMGetPoison(builder.memory_type(access.type));
  for (int covered = 0; covered < span; covered += lanes) {
    const int first = std::min(covered, span - lanes);
    Value part = plain_load(builder, access, access.type,
                            element_address(builder, access, builder.i64(first)));
    result = builder.shuffle(result, part, lanes, [&](int lane) {
      const int position = lane * step;
      return position >= covered && position < first + lanes ? lanes + position - first : lane;
    });
  }
  return result;
}

/// The lanes of a vector of integers, or nothing unless they are all constants.
std::vector<int64_t> constant_lanes(Builder& builder, Value vector) {
  std::vector<int64_t> values;
  for (int lane = 0; vector != nullptr && LLVMIsConstant(vector) != 0 && lane < lanes_of(vector);
       ++lane) {
    const std::optional<int64_t> value = builder.constant_of(builder.lane(vector, lane));
    if (!value) {
      return {};
    }
    values.push_back(*value);
  }
  return values;
}

/// Lane `i` of the result is element `offsets[i]` of `run`. Bytes are moved as the words that hold
/// them, which leaves just a shift to do if they are widened next, as packed codes are.
Value spread_run(Builder& builder, Value run, ir::Type type, const std::vector<int64_t>& offsets) {
  const auto source = [&](int lane) { return static_cast<int>(offsets[lane]); };
  if (type.bytes() != 1 || lanes_of(run) % 4 != 0 || lanes_of(run) * 2 > type.lanes) {
    return builder.shuffle(run, run, type.lanes, source);
  }
  Value words = builder.convert(LLVMBitCast, run,
                                LLVMVectorType(builder.integer_type(32), lanes_of(run) / 4));
  words = builder.shuffle(words, words, type.lanes, [&](int lane) { return source(lane) / 4; });
  std::vector<Value> shifts;
  std::ranges::transform(offsets, std::back_inserter(shifts),
                         [&](int64_t offset) { return builder.i32(offset % 4 * 8); });
  return builder.resize(
      builder.binary(LLVMLShr, words, LLVMConstVector(shifts.data(), shifts.size())),
      builder.memory_type(type), false);
}

/// Which of `count` elements some lane of `mask` takes.
Value wanted_elements(Builder& builder, Value mask, const std::vector<int64_t>& offsets,
                      int count) {
  std::vector<std::vector<int>> takers(count);
  for (int lane = 0; lane < std::ssize(offsets); ++lane) {
    takers[offsets[lane]].push_back(lane);
  }
  Value wanted = LLVMConstNull(builder.type({Scalar::Bool, count}));
  for (size_t turn = 0; turn < std::ranges::max(takers, {}, &std::vector<int>::size).size();
       ++turn) {
    const auto taker = [&](int element) { return takers[element][turn % takers[element].size()]; };
    wanted = builder.binary(LLVMOr, wanted, builder.shuffle(mask, mask, count, taker));
  }
  return wanted;
}

/// For lanes that each take one of a run of neighbours. Gives null if they do not.
Value load_run(Builder& builder, const Access& access, const std::vector<int64_t>& from_start) {
  std::vector<int64_t> offsets = from_start;
  const int lanes = access.type.lanes;
  const std::set<int64_t> distinct(offsets.begin(), offsets.end());
  const int64_t first = *distinct.begin();
  const int count = static_cast<int>(distinct.size());
  // A few floats are better broadcast one by one.
  if (count == 1 || *distinct.rbegin() - first >= count ||
      (count * 4 <= lanes && access.type.bytes() >= 4 && access.mask == nullptr)) {
    return nullptr;
  }
  std::ranges::for_each(offsets, [&](int64_t& offset) { offset -= first; });
  Access run{access.type.with_lanes(count), access.tag,
             element_address(builder, access, builder.i64(first))};
  run.mask =
      access.mask != nullptr ? wanted_elements(builder, access.mask, offsets, count) : nullptr;
  Value all = spread_run(builder, load_contiguous(builder, run), access.type, offsets);
  return access.mask != nullptr ? builder.select(access.mask, all, LLVMConstNull(LLVMTypeOf(all)))
                                : all;
}

/// For lanes that follow a row and then jump, as where it wraps around. Gives null if they do not.
Value load_runs(Builder& builder, const Access& access, const std::vector<int64_t>& offsets) {
  const int lanes = access.type.lanes;
  std::vector<int> starts{0};
  for (int lane = 1; lane <= lanes; ++lane) {
    if (lane == lanes || offsets[lane] != offsets[lane - 1] + 1) {
      starts.push_back(lane);
    }
  }
  if (access.mask != nullptr || starts.size() - 1 > std::min<size_t>(most_runs, lanes / 4)) {
    return nullptr;
  }
  Value result = LLVMGetPoison(builder.memory_type(access.type));
  for (size_t n = 0; n + 1 < starts.size(); ++n) {
    const int first = starts[n];
    const int count = starts[n + 1] - first;
    Value run = plain_load(builder, access, access.type.with_lanes(count),
                           element_address(builder, access, builder.i64(offsets[first])));
    run = count == 1 ? builder.splat(run, lanes) : builder.shuffle(run, run, lanes, [&](int lane) {
      return std::clamp(lane - first, 0, count - 1);
    });
    result = builder.shuffle(result, run, lanes,
                             [&](int lane) { return lane < first ? lane : lanes + lane; });
  }
  return result;
}

/// For lanes that share a few elements: a broadcast of each.
Value load_shared(Builder& builder, const Access& access, const std::vector<int64_t>& offsets) {
  const int lanes = access.type.lanes;
  Value result = LLVMGetPoison(builder.memory_type(access.type));
  for (const int64_t offset : std::set(offsets.begin(), offsets.end())) {
    Value address = element_address(builder, access, builder.i64(offset));
    Value all = builder.splat(plain_load(builder, access, access.type.element(), address), lanes);
    result = builder.shuffle(result, all, lanes, [&](int lane) {
      return offsets[lane] == offset ? lanes + lane : lane;
    });
  }
  return result;
}

/// How an access to scattered elements is made.
enum class Scattered : uint8_t { Intrinsic, Unrolled, Helper };

Scattered choose_scattered(const Builder& builder, const Access& access) {
  const int lanes = access.type.lanes;
  const bool can_unroll = access.mask == nullptr && lanes <= most_unrolled_lanes;
  const auto is_best = can_unroll ? ir::has_fast_gathers : ir::gathers_under_a_mask;
  if (access.type.bytes() >= 4 && is_best(builder.target(), lanes)) {
    return Scattered::Intrinsic;
  }
  return can_unroll ? Scattered::Unrolled : Scattered::Helper;
}

Value gather(Builder& builder, const Access& access) {
  const Scattered way = choose_scattered(builder, access);
  if (way == Scattered::Intrinsic) {
    Value addresses = element_address(builder, access, indices_of(builder, access));
    return call_masked(builder, "llvm.masked.gather", access, addresses, nullptr);
  }
  if (way == Scattered::Helper) {
    return load_by_lane(builder,
                        {access.type, access.start, indices_of(builder, access), access.mask});
  }
  Value result = LLVMGetPoison(builder.memory_type(access.type));
  for (int lane = 0; lane < access.type.lanes; ++lane) {
    Value element =
        plain_load(builder, access, access.type.element(), lane_address(builder, access, lane));
    result = LLVMBuildInsertElement(builder.get(), result, element, builder.i64(lane), "");
  }
  return result;
}

Value load_stored_form(Builder& builder, const Access& access) {
  if (!access.type.is_vector()) {
    return load_scalar(builder, access);
  }
  const int64_t step = step_of(builder, access);
  if (step == 0) {
    return load_broadcast(builder, access);
  }
  if (step == 1) {
    return load_contiguous(builder, access);
  }
  // Under a reversed mask that is partly constant, LLVM 22 may load a whole register on x86.
  if (step < 0 && step >= -largest_shuffled_stride && access.mask == nullptr) {
    return builder.reverse(load_stored_form(builder, reversed(builder, access)));
  }
  if (step > 0 && step <= largest_shuffled_stride && access.mask == nullptr) {
    return load_and_shuffle(builder, access, static_cast<int>(step));
  }
  const std::vector<int64_t> offsets = constant_lanes(builder, access.indices);
  for (const auto load : {load_run, load_runs}) {
    if (Value all = offsets.empty() ? nullptr : load(builder, access, offsets)) {
      return all;
    }
  }
  return access.mask == nullptr && std::ranges::adjacent_find(offsets) != offsets.end()
             ? load_shared(builder, access, offsets)
             : gather(builder, access);
}

/// Masked stores are slow, so lanes that are known to be the first few go in narrower ones. Gives
/// whether they are.
bool store_first_lanes(Builder& builder, const Access& access, Value value) {
  const std::vector<int64_t> mask = constant_lanes(builder, access.mask);
  const auto is_on = [](int64_t lane) { return lane != 0; };
  if (mask.empty() || !std::ranges::is_partitioned(mask, is_on)) {
    return false;
  }
  const auto count = static_cast<int>(std::ranges::count_if(mask, is_on));
  for (int done = 0; done < count;) {
    const auto lanes = static_cast<int>(std::bit_floor(static_cast<unsigned>(count - done)));
    Value piece = lanes == 1
                      ? builder.lane(value, done)
                      : builder.shuffle(value, value, lanes, [&](int lane) { return done + lane; });
    builder.store(piece, element_address(builder, access, builder.i64(done)), access.type.bytes(),
                  access.tag);
    done += lanes;
  }
  return true;
}

void store_contiguous(Builder& builder, const Access& access, Value value) {
  const auto store = [&] { builder.store(value, access.start, access.type.bytes(), access.tag); };
  if (access.mask == nullptr) {
    store();
  } else if (!access.type.is_vector()) {
    builder.if_else(access.mask, store);
  } else if (store_first_lanes(builder, access, value)) {
    return;
  } else if (has_masked_moves(builder.target(), access.type.bytes())) {
    call_masked(builder, "llvm.masked.store", access, access.start, value);
  } else {
    store_by_lane(builder, {access.type, access.start, nullptr, access.mask}, value);
  }
}

void scatter(Builder& builder, const Access& access, Value value) {
  const Scattered way = choose_scattered(builder, access);
  if (way == Scattered::Intrinsic) {
    Value addresses = element_address(builder, access, indices_of(builder, access));
    call_masked(builder, "llvm.masked.scatter", access, addresses, value);
  } else if (way == Scattered::Helper) {
    store_by_lane(builder, {access.type, access.start, indices_of(builder, access), access.mask},
                  value);
  } else {
    for (int lane = 0; lane < access.type.lanes; ++lane) {
      Value address = lane_address(builder, access, lane);
      builder.store(builder.lane(value, lane), address, access.type.bytes(), access.tag);
    }
  }
}

}  // namespace

Value emit_load(Builder& builder, const Access& access) {
  return from_memory(builder, access.type, load_stored_form(builder, access));
}

void emit_store(Builder& builder, const Access& access, Value value) {
  value = to_memory(builder, access.type, value);
  const int64_t step = access.type.is_vector() ? step_of(builder, access) : 1;
  if (step == 1) {
    store_contiguous(builder, access, value);
  } else if (step == -1 && access.mask == nullptr) {
    store_contiguous(builder, reversed(builder, access), builder.reverse(value));
  } else {
    scatter(builder, access, value);
  }
}

void emit_streaming_store(Builder& builder, const Access& access, Value value) {
  constexpr int narrowest_stream = 16;
  const int bytes = access.type.bytes() * access.type.lanes;
  const int alignment = std::min(bytes & -bytes, builder.target().vector_bytes);
  if (alignment < narrowest_stream || access.mask != nullptr || step_of(builder, access) != 1) {
    emit_store(builder, access, value);
    return;
  }
  const auto stream = [&] {
    Value store =
        builder.store(to_memory(builder, access.type, value), access.start, alignment, access.tag);
    builder.set_metadata(store, "nontemporal",
                         builder.metadata({LLVMValueAsMetadata(builder.i32(1))}));
  };
  Value address = builder.convert(LLVMPtrToInt, access.start, builder.integer_type(64));
  builder.if_else(builder.is_zero(builder.binary(LLVMAnd, address, builder.i64(alignment - 1))),
                  stream, [&] { emit_store(builder, access, value); });
}

void emit_streaming_fence(Builder& builder) {
  // On AArch64, the barriers that threads already use order these stores too.
  if (is_x86(builder.target())) {
    builder.call(builder.intrinsic("llvm.x86.sse.sfence", {}), {});
  }
}

void emit_prefetch(Builder& builder, Value address) {
  Value for_reading = builder.i32(0);
  Value into_every_cache = builder.i32(3);
  Value as_data = builder.i32(1);
  builder.call_intrinsic("llvm.prefetch", {address, for_reading, into_every_cache, as_data});
}

}  // namespace weft::codegen
