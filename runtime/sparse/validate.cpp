// The checks that read every index of a sparse tensor.
#include <cinttypes>

#include "runtime/error.h"
#include "runtime/sparse/checks.h"
#include "runtime/sparse/levels.h"

namespace weft::runtime {
namespace {

int32_t check_range(const weft_sparse& tensor, int number) {
  const weft_level& level = tensor.levels[number];
  const int64_t extent = extent_of(tensor, level);
  for (int64_t position = 0; position < level.count; ++position) {
    const int64_t coordinate = index_at(level.coordinates, position, tensor.index_bits);
    if (coordinate < 0 || coordinate >= extent) {
      return fail(WEFT_OUT_OF_RANGE,
                  "has coordinates[%" PRId64 "] = %" PRId64
                  " in level %d, but they must be at least 0 and below %" PRId64,
                  position, coordinate, number, extent);
    }
  }
  return WEFT_OK;
}

/// A position and its singletons make one key, which must be above that of the position before.
int32_t check_step(const weft_sparse& tensor, int first, int last, int64_t position) {
  for (int level = first; level <= last; ++level) {
    const void* coordinates = tensor.levels[level].coordinates;
    const int64_t before = index_at(coordinates, position - 1, tensor.index_bits);
    const int64_t coordinate = index_at(coordinates, position, tensor.index_bits);
    if (coordinate > before) {
      return WEFT_OK;
    }
    if (coordinate < before) {
      return fail(WEFT_BAD_ARGUMENT,
                  "is out of order in level %d: coordinates[%" PRId64 "] = %" PRId64
                  " follows %" PRId64 "; sort the entries",
                  level, position, coordinate, before);
    }
  }
  return fail(WEFT_BAD_ARGUMENT,
              "has one entry twice, at positions %" PRId64 " and %" PRId64
              " of level %d; add the duplicates together",
              position - 1, position, last);
}

int32_t check_segments(const weft_sparse& tensor, int number) {
  const weft_level& level = tensor.levels[number];
  const int last = end_of_singletons(tensor, number);
  const int64_t parents = number == 0 ? 1 : tensor.levels[number - 1].count;
  for (int64_t parent = 0; parent < parents; ++parent) {
    const int64_t begin = start_of(level, parent, tensor.index_bits);
    const int64_t end = start_of(level, parent + 1, tensor.index_bits);
    if (end < begin || end > level.count) {
      return fail(WEFT_BAD_ARGUMENT,
                  "has starts[%" PRId64 "] = %" PRId64
                  " in level %d, which is not between the start before it, %" PRId64
                  ", and the count, %" PRId64,
                  parent + 1, end, number, begin, level.count);
    }
    for (int64_t position = begin + 1; position < end; ++position) {
      if (const int32_t status = check_step(tensor, number, last, position)) {
        return status;
      }
    }
  }
  return WEFT_OK;
}

int32_t validate(weft_sparse tensor) {
  if (device_of(tensor).device_type != WEFT_CPU) {
    return fail(WEFT_BAD_ARGUMENT, "is not in the CPU's memory; validate a copy that is");
  }
  int32_t status = check_format(tensor);
  status = status != WEFT_OK ? status : check_arrays(tensor);
  for (int level = 0; status == WEFT_OK && level < tensor.level_count; ++level) {
    status = is_full(tensor.levels[level]) ? WEFT_OK : check_range(tensor, level);
  }
  for (int level = 0; status == WEFT_OK && level < tensor.level_count; ++level) {
    status = has_segments(tensor.levels[level]) ? check_segments(tensor, level) : WEFT_OK;
  }
  return status;
}

}  // namespace
}  // namespace weft::runtime

int weft_sparse_validate(const weft_sparse* tensor) {
  using namespace weft::runtime;
  const int32_t status =
      tensor == nullptr ? fail(WEFT_BAD_ARGUMENT, "is a null pointer") : validate(*tensor);
  return status == WEFT_OK ? status : name_subject(status, "the sparse tensor");
}
