#include "runtime/gpu/sparse/list.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/gpu/sparse/abi.h"
#include "runtime/gpu/sparse/launcher.h"
#include "runtime/sparse/arena.h"
#include "runtime/sparse/checks.h"

namespace weft::runtime::gpu {
namespace {

constexpr weft_sparse nothing{};

weft_rt_list* add_list(weft_rt_arena& arena, uint32_t dtype, int32_t index_bits) {
  weft_rt_list* list = arena.lists.add();
  if (list == nullptr) {
    arena.gpu->check(WEFT_OUT_OF_MEMORY);
    return nullptr;
  }
  list->call = arena.gpu;
  list->tensor.dtype = std::bit_cast<weft_dtype>(dtype);
  list->tensor.index_bits = index_bits;
  list->tensor.device = {WEFT_CUDA, arena.gpu->device.ordinal};
  return list;
}

void finish(EntryList& list, Allocations& owner) {
  const Launcher launcher(*list.call);
  if (list.values.address == 0) {
    extend(launcher, list, 0);
  }
  put_in_order(launcher, list);
  build_levels(launcher, list, owner);
}

}  // namespace

void extend(const Launcher& launcher, EntryList& list, int64_t count) {
  const auto lengthen = [&](Column& column, int64_t element_bytes) {
    const Column longer = launcher.allocate(list.count + count, element_bytes);
    list.call->copy(pointer_to(longer.address), pointer_to(column.address),
                    list.count * element_bytes);
    launcher.free(std::exchange(column, longer));
  };

  for (Column& keys : list.all_keys()) {
    lengthen(keys, list.tensor.index_bits / 8);
  }
  lengthen(list.values, list.tensor.dtype.bits / 8);
  list.first_new = std::exchange(list.count, list.count + count);
}

}  // namespace weft::runtime::gpu

using namespace weft::runtime;
using namespace weft::runtime::gpu;

int64_t weft_rt_sparse_count(const weft_sparse* tensor, int32_t level) {
  return tensor->levels[level].count;
}

void* weft_rt_gpu_counts(weft_rt_arena* arena, int64_t pieces) {
  Call& call = *arena->gpu;
  void* counts = call.allocate(call.scratch, pieces + 1, sizeof(int64_t), "a sparse tensor");
  call.clear(counts, pieces * static_cast<int64_t>(sizeof(int64_t)));
  return counts;
}

int64_t weft_rt_gpu_scan(weft_rt_arena* arena, void* counts, int64_t pieces) {
  return Launcher(*arena->gpu).scan_and_total(column_at(counts, sizeof(int64_t)), pieces);
}

weft_rt_list* weft_rt_gpu_start_list(weft_rt_arena* arena, const char* format, int32_t index_bits,
                                     uint32_t dtype, uint64_t fill, const int64_t* shape) {
  weft_rt_list* list = add_list(*arena, dtype, index_bits);
  if (list != nullptr) {
    list->fill = fill;
    parse_format(format, list->tensor);
    std::copy_n(shape, list->tensor.ndim, list->tensor.shape);
    if (const int32_t status = check_index_width(list->tensor, index_bits)) {
      list->call->check(name_subject(status, "a sparse result"));
    }
  }
  return list;
}

weft_rt_list* weft_rt_gpu_start_totals(weft_rt_arena* arena, int32_t levels, uint32_t dtype,
                                       int32_t combine) {
  weft_rt_list* list = add_list(*arena, dtype, 64);
  if (list != nullptr) {
    list->combine = static_cast<Combine>(combine);
    list->tensor.ndim = list->tensor.level_count = levels;
    for (int level = 0; level < levels; ++level) {
      const weft_level_kind kind = level == 0   ? WEFT_DENSE
                                   : level == 1 ? WEFT_COMPRESSED
                                                : WEFT_SINGLETON;
      list->tensor.levels[level] = {.kind = static_cast<uint8_t>(kind), .dimension = level};
    }
  }
  return list;
}

int64_t weft_rt_gpu_extend(weft_rt_list* list, int64_t count) {
  if (list == nullptr || list->call->has_failed()) {
    return count;
  }
  const Launcher launcher(*list->call);
  if (list->combine != Combine::Nothing) {
    put_in_order(launcher, *list);
    count = std::min(count, std::max<int64_t>(least_batch, list->count));
  }
  extend(launcher, *list, count);
  return count;
}

void* weft_rt_gpu_new_entries(weft_rt_list* list, int32_t level) {
  if (list == nullptr) {
    return nullptr;
  }
  const Column& column = level < list->tensor.level_count ? list->keys[level] : list->values;
  return pointer_to(column.address + list->first_new * column.bytes());
}

int32_t weft_rt_gpu_finish_list(weft_rt_list* list, weft_sparse* output) {
  if (list == nullptr) {
    return WEFT_OUT_OF_MEMORY;
  }
  if (output == nullptr) {
    finish(*list, list->call->lasting);
  } else if (auto* storage = create<Storage>()) {
    finish(*list, storage->device_arrays);
    weft_sparse_release(output);
    *output = list->tensor;
    output->owner = storage;
  } else {
    list->call->check(WEFT_OUT_OF_MEMORY);
  }
  return list->call->status;
}

int32_t weft_rt_gpu_finish_totals(weft_rt_list* list, int64_t rows) {
  if (list != nullptr) {
    list->tensor.shape[0] = rows;
  }
  return weft_rt_gpu_finish_list(list, nullptr);
}

const weft_sparse* weft_rt_gpu_listed(const weft_rt_list* list) {
  return list == nullptr || list->call->has_failed() ? &nothing : &list->tensor;
}
