// Storing a tensor's entries in another format.
#include "runtime/sparse/entry_writer.h"
#include "runtime/sparse/walk.h"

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
      EntryWriter<Index, Value> writer(*assembly);
      for_each_entry(*source, [&](const int64_t* point, int64_t position) {
        writer.add(point, static_cast<const Value*>(source->values)[position]);
      });
      return writer.finish(nullptr);
    });
  });
  assembly->tensor.dtype = source->dtype;
  return status == WEFT_OK ? &assembly->tensor : nullptr;
}
