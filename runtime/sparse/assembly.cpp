#include "runtime/sparse/assembly.h"

#include <algorithm>

#include "runtime/sparse/arena.h"
#include "runtime/sparse/checks.h"

namespace weft::runtime {
namespace {

constexpr int64_t least_entries = 256;
constexpr int64_t least_marks = 32;

/// Keys are listed in the order of their levels, so that marks compare as the format orders them.
void order_dimensions(weft_rt_assembly& assembly, int32_t fiber_dimension) {
  const weft_sparse& tensor = assembly.tensor;
  int32_t* next = assembly.dimensions.data();
  for (const weft_level& level : levels_of(tensor)) {
    if (level.dimension != fiber_dimension && level.part != WEFT_WITHIN_BLOCK) {
      *next++ = level.dimension;
    }
  }
  *next = fiber_dimension;
  assembly.runs_along_last_level =
      tensor.level_count == tensor.ndim && levels_of(tensor).back().dimension == fiber_dimension;
}

/// Also after the buffers have moved.
void point_at_entries(Writer& writer) {
  const Fibers& fibers = writer.fibers;
  writer.coordinates = fibers.coordinates.data();
  writer.values = fibers.values.data();
  writer.capacity = std::min(fibers.coordinates.bytes() / (writer.tensor->index_bits / 8),
                             fibers.values.bytes() / (writer.tensor->dtype.bits / 8));
}

/// Makes room for more marks, and points at mark number `open`.
[[gnu::noinline]] bool grow_marks(Writer& writer, int64_t open) {
  Fibers& fibers = writer.fibers;
  const int64_t mark_bytes = fibers.stride * static_cast<int64_t>(sizeof(int64_t));
  if (!fibers.marks.reserve(std::max(2 * (open + 2), least_marks), mark_bytes)) {
    return false;
  }
  writer.mark = fibers.mark(open);
  writer.last_mark = fibers.mark(fibers.marks.bytes() / mark_bytes - 2);
  return true;
}

int64_t open_mark_number(const Writer& writer) {
  return (writer.mark - writer.fibers.mark(0)) / writer.fibers.stride;
}

/// `writer` is null, or was left by an assembly that has been discarded.
[[gnu::noinline]] Writer* start_writing(weft_rt_assembly& assembly, Writer* writer) {
  writer = writer != nullptr ? writer : assembly.writers.add();
  if (writer == nullptr) {
    return nullptr;
  }
  writer->tensor = &assembly.tensor;
  writer->fibers.stride = assembly.tensor.ndim;
  if (!writer->fibers.reserve(assembly.tensor, least_marks, least_entries) ||
      !grow_marks(*writer, 0)) {
    return nullptr;
  }
  writer->count = *writer->mark = 0;
  point_at_entries(*writer);
  return writer;
}

/// Ends the open fiber, and gives whether the thread wrote any entries.
bool stop_writing(Writer& writer) {
  if (writer.mark == nullptr) {
    return false;
  }
  writer.fibers.count = open_mark_number(writer) + (*writer.mark < writer.count ? 1 : 0);
  *writer.fibers.mark(writer.fibers.count) = writer.count;
  writer.mark = nullptr;
  return writer.count > 0;
}

/// All threads' fibers as one list. Any buffers that are left over are released.
bool collect(weft_rt_assembly& assembly, Fibers& whole) {
  int64_t writers = 0;
  assembly.writers.for_each([&](Writer&) { ++writers; });
  Buffer list;
  if (!list.reserve(writers, sizeof(Fibers*))) {
    return false;
  }
  auto* parts = list.data<Fibers*>();
  size_t count = 0;
  assembly.writers.for_each([&](Writer& writer) {
    if (stop_writing(writer)) {
      parts[count++] = &writer.fibers;
    }
  });
  if (count == 0) {
    whole.stride = assembly.tensor.ndim;
    if (!whole.reserve(assembly.tensor, 0, 0)) {
      return false;
    }
    *whole.mark(0) = 0;
  } else if (count == 1) {
    whole = std::move(*parts[0]);
  } else if (!concatenate(assembly.tensor, {parts, count}, whole)) {
    return false;
  }
  assembly.writers.for_each([](Writer& writer) { writer.fibers = Fibers(); });
  return true;
}

int32_t put_together(weft_rt_assembly& assembly, Storage& storage) {
  Fibers fibers;
  if (!collect(assembly, fibers)) {
    return WEFT_OUT_OF_MEMORY;
  }
  const bool is_ready = assembly.runs_along_last_level && are_in_order(assembly.tensor, fibers);
  if (!is_ready && !sort_fibers(assembly.tensor, assembly.dimensions, fibers)) {
    return WEFT_OUT_OF_MEMORY;
  }
  return build_levels(assembly.tensor, fibers, assembly.fill, storage);
}

}  // namespace
}  // namespace weft::runtime

weft_rt_assembly* weft_rt_start_assembly(weft_rt_arena* arena, const char* format,
                                         int32_t index_bits, int32_t value_bytes, uint64_t fill,
                                         const int64_t* shape, int32_t fiber_dimension) {
  using namespace weft::runtime;
  weft_rt_assembly* assembly = arena->assemblies.find(
      [](const weft_rt_assembly& old) { return old.is_discarded.load(std::memory_order_acquire); });
  assembly = assembly != nullptr ? assembly : arena->assemblies.add();
  if (assembly == nullptr) {
    return nullptr;
  }
  assembly->is_discarded.store(false, std::memory_order_relaxed);
  assembly->fill = fill;
  weft_sparse& tensor = assembly->tensor;
  tensor.dtype = {WEFT_UINT, static_cast<uint8_t>(8 * value_bytes), 1};
  tensor.index_bits = index_bits;
  parse_format(format, tensor);
  std::copy_n(shape, tensor.ndim, tensor.shape);
  order_dimensions(*assembly, fiber_dimension);
  if (const int32_t status = check_index_width(tensor, index_bits)) {
    name_subject(status, "a sparse result");
    return nullptr;
  }
  return assembly;
}

weft_rt_fiber* weft_rt_open_fiber(weft_rt_assembly* assembly, const int64_t* point) {
  using namespace weft::runtime;
  Writer* writer = assembly->writers.find([](const Writer&) { return true; });
  if (writer == nullptr || writer->mark == nullptr) [[unlikely]] {
    writer = start_writing(*assembly, writer);
    if (writer == nullptr) {
      return nullptr;
    }
  }
  if (writer->mark >= writer->last_mark && !grow_marks(*writer, open_mark_number(*writer)))
      [[unlikely]] {
    return nullptr;
  }
  // The mark of a fiber that stayed empty is used again.
  const int64_t stride = writer->fibers.stride;
  int64_t* mark = writer->mark + (*writer->mark != writer->count ? stride : 0);
  writer->mark = mark;
  mark[0] = writer->count;
  for (int64_t key = 1; key < stride; ++key) {
    mark[key] = point[assembly->dimensions[key - 1]];
  }
  return writer;
}

int32_t weft_rt_grow_fiber(weft_rt_fiber* fiber) {
  using namespace weft::runtime;
  auto& writer = *static_cast<Writer*>(fiber);
  const bool has_grown = writer.fibers.reserve(*writer.tensor, 0, 2 * writer.capacity);
  point_at_entries(writer);
  return has_grown ? WEFT_OK : WEFT_OUT_OF_MEMORY;
}

int32_t weft_rt_finish_assembly(weft_rt_assembly* assembly, weft_sparse* output) {
  using namespace weft::runtime;
  if (output == nullptr) {
    return put_together(*assembly, assembly->storage);
  }
  auto* storage = create<Storage>();
  const int32_t status =
      storage == nullptr ? WEFT_OUT_OF_MEMORY : put_together(*assembly, *storage);
  if (status != WEFT_OK) {
    destroy(storage);
    return status;
  }
  const weft_dtype dtype = output->dtype;  // An assembly knows only how wide its values are.
  weft_sparse_release(output);
  *output = assembly->tensor;
  output->dtype = dtype;
  output->owner = storage;
  return WEFT_OK;
}

const weft_sparse* weft_rt_assembled(const weft_rt_assembly* assembly) {
  return &assembly->tensor;
}

void weft_rt_discard_assembly(weft_rt_assembly* assembly) {
  assembly->writers.for_each([](weft::runtime::Writer& writer) { writer.mark = nullptr; });
  assembly->storage.clear();
  assembly->is_discarded.store(true, std::memory_order_release);
}
