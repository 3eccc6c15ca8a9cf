// Storing a tensor's entries in another format.
#include <algorithm>
#include <numeric>

#include "runtime/sparse/assembly.h"
#include "runtime/sparse/entry_writer.h"
#include "runtime/sparse/walk.h"

namespace weft::runtime {
namespace {

/// Whether `copy` is a matrix of dense rows, whose entries `source` gives in the order of each row.
bool can_count_rows(const weft_sparse& source, const weft_sparse& copy) {
  return source.ndim == 2 && source.level_count == 2 && copy.level_count == 2 &&
         copy.levels[0].kind == WEFT_DENSE && copy.levels[1].kind == WEFT_COMPRESSED &&
         source.levels[1].count <= INT32_MAX;
}

/// One pass finds where each row starts, and a second puts each entry in its place.
template <class Index, class Value>
int32_t count_rows(const weft_sparse& source, weft_sparse& copy, Storage& storage) {
  const int row = copy.levels[0].dimension;
  const int column = copy.levels[1].dimension;
  const int64_t rows = copy.shape[row];
  auto* starts = storage.add<Index>(rows + 2);
  auto* columns = storage.add<Index>(source.levels[1].count);
  auto* values = storage.add<Value>(source.levels[1].count);
  if (starts == nullptr || columns == nullptr || values == nullptr) {
    return WEFT_OUT_OF_MEMORY;
  }
  // Each count stands two places on, so that a row's cursor ends up as the next row's start.
  std::fill_n(starts, rows + 2, 0);
  for_each_entry(source, [=](const int64_t* point, int64_t) { ++starts[point[row] + 2]; });
  std::partial_sum(starts, starts + rows + 2, starts);
  const auto* old_values = static_cast<const Value*>(source.values);
  for_each_entry(source, [=](const int64_t* point, int64_t position) {
    const Index place = starts[point[row] + 1]++;
    columns[place] = static_cast<Index>(point[column]);
    values[place] = old_values[position];
  });
  copy.levels[0].count = rows;
  copy.levels[1].count = starts[rows];
  copy.levels[1].starts = starts;
  copy.levels[1].coordinates = columns;
  copy.values = values;
  return WEFT_OK;
}

template <class Index, class Value>
int32_t assemble(const weft_sparse& source, weft_rt_assembly& assembly) {
  EntryWriter<Index, Value> writer(assembly);
  for_each_entry(source, [&](const int64_t* point, int64_t position) {
    writer.add(point, static_cast<const Value*>(source.values)[position]);
  });
  return writer.finish(nullptr);
}

}  // namespace
}  // namespace weft::runtime

weft_sparse* weft_rt_convert(weft_rt_arena* arena, const weft_sparse* source, const char* format,
                             int32_t index_bits) {
  using namespace weft::runtime;
  weft_rt_assembly* assembly =
      weft_rt_start_assembly(arena, format, index_bits, source->dtype.bits / 8, 0, source->shape,
                             levels_of(*source).back().dimension);
  if (assembly == nullptr) {
    return nullptr;
  }
  const int32_t status = with_index_type(index_bits, [&]<class Index>(Index) {
    return with_value_type(source->dtype.bits, [&]<class Value>(Value) {
      return can_count_rows(*source, assembly->tensor)
                 ? count_rows<Index, Value>(*source, assembly->tensor, assembly->storage)
                 : assemble<Index, Value>(*source, *assembly);
    });
  });
  assembly->tensor.dtype = source->dtype;
  return status == WEFT_OK ? &assembly->tensor : nullptr;
}
