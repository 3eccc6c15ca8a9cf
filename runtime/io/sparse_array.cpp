#include "runtime/io/sparse_array.h"

#include <algorithm>
#include <utility>

#include "runtime/io/huge_pages.h"
#include "runtime/sparse/arena.h"
#include "runtime/sparse/entry_writer.h"
#include "runtime/sparse/walk.h"

namespace weft::io {
namespace {

std::shared_ptr<weft_sparse> empty_descriptor() {
  return {new weft_sparse{}, [](weft_sparse* tensor) {
            weft_sparse_release(tensor);
            delete tensor;
          }};
}

void assemble(const SparseType& type, const Entries& entries, weft_sparse& tensor) {
  weft_sparse declared{};
  runtime::parse_format(type.format.c_str(), declared);
  if (std::cmp_not_equal(declared.ndim, entries.shape.size())) {
    throw Error("the shape " + bracketed(entries.shape) + " does not suit a format of rank " +
                std::to_string(declared.ndim));
  }
  weft_rt_arena arena;
  weft_rt_assembly* assembly = weft_rt_start_assembly(
      &arena, type.format.c_str(), type.index_bits, type.dtype.bits / 8,
      bits_of(type.fill, type.dtype), entries.shape.data(), declared.ndim - 1);
  if (assembly == nullptr) {
    throw Error(weft_error_message(), WEFT_BAD_SHAPE);
  }
  tensor.dtype = type.dtype;
  runtime::with_index_type(type.index_bits, [&]<class Index>(Index) {
    runtime::with_value_type(type.dtype.bits, [&]<class Bits>(Bits) {
      runtime::EntryWriter<Index, Bits> writer(*assembly);
      for (int64_t entry = 0; entry < entries.size(); ++entry) {
        writer.add(entries.point(entry).data(), entries.values.elements<Bits>()[entry]);
      }
      throw_on_failure(writer.finish(&tensor));
    });
  });
}

}  // namespace

SparseArray::SparseArray(SparseType type)
    : type_(std::move(type)), descriptor_(empty_descriptor()) {}

SparseArray::SparseArray(SparseType type, Entries entries) : SparseArray(std::move(type)) {
  assemble(type_, convert(sum_duplicates(std::move(entries)), type_.dtype), *descriptor_);
}

std::vector<int64_t> SparseArray::shape() const {
  return {descriptor_->shape, descriptor_->shape + descriptor_->ndim};
}

Entries SparseArray::entries() const {
  return entries_of(*descriptor_);
}

Entries entries_of(const weft_sparse& tensor) {
  throw_on_failure(weft_sparse_validate(&tensor));
  int64_t count = 0;
  runtime::for_each_entry(tensor, [&](const int64_t*, int64_t) { ++count; });
  Entries entries{.shape = {tensor.shape, tensor.shape + tensor.ndim},
                  .values = Array(tensor.dtype, {count})};
  reserve_in_huge_pages(entries.coordinates, count * tensor.ndim);
  entries.coordinates.resize(count * tensor.ndim);
  runtime::with_value_type(tensor.dtype.bits, [&]<class Bits>(Bits) {
    int64_t* coordinates = entries.coordinates.data();
    Bits* values = entries.values.elements<Bits>().data();
    runtime::for_each_entry(tensor, [&](const int64_t* point, int64_t position) {
      coordinates = std::copy_n(point, tensor.ndim, coordinates);
      *values++ = static_cast<const Bits*>(tensor.values)[position];
    });
  });
  return entries;
}

}  // namespace weft::io
