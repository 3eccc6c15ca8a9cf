// The functions of <weft/sparse.h> that make and release descriptors.
#include <weft/sparse.h>

#include "runtime/scratch.h"
#include "runtime/sparse/levels.h"

namespace {

weft_sparse matrix(const char* format, weft_dtype dtype, int index_bits, int64_t rows,
                   int64_t columns, const void* values) {
  weft_sparse tensor{
      .dtype = dtype, .index_bits = index_bits, .shape = {rows, columns}, .values = values};
  weft::runtime::parse_format(format, tensor);
  return tensor;
}

weft_sparse with_segments(weft_sparse tensor, int64_t count, const void* starts,
                          const void* coordinates) {
  tensor.levels[1].count = count;
  tensor.levels[1].starts = starts;
  tensor.levels[1].coordinates = coordinates;
  return tensor;
}

}  // namespace

weft_sparse weft_csr(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* row_starts, const void* column_indices, const void* values) {
  return with_segments(matrix("d0 c1", dtype, index_bits, rows, columns, values), count, row_starts,
                       column_indices);
}

weft_sparse weft_csc(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* column_starts, const void* row_indices, const void* values) {
  return with_segments(matrix("d1 c0", dtype, index_bits, rows, columns, values), count,
                       column_starts, row_indices);
}

weft_sparse weft_coo(weft_dtype dtype, int index_bits, int64_t rows, int64_t columns, int64_t count,
                     const void* row_indices, const void* column_indices, const void* values) {
  weft_sparse tensor = matrix("c0 s1", dtype, index_bits, rows, columns, values);
  tensor.levels[0].count = tensor.levels[1].count = count;
  tensor.levels[0].coordinates = row_indices;
  tensor.levels[1].coordinates = column_indices;
  return tensor;
}

void weft_sparse_release(weft_sparse* tensor) {
  if (tensor != nullptr) {
    weft::runtime::destroy(static_cast<weft::runtime::Storage*>(tensor->owner));
    *tensor = {};
  }
}
