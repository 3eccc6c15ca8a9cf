#include "runtime/gpu/sparse/launcher.h"

#include <algorithm>

namespace weft::runtime::gpu {

Launcher::Launcher(Call& call) : call_(call) {
  if (!call.has_failed()) {
    call.check(load_kernels(call.device, call.sparse_image, kernels_));
  }
}

Column Launcher::allocate(int64_t count, int64_t element_bytes) const {
  return column_at(call_.allocate(call_.scratch, count, element_bytes, "a sparse tensor"),
                   element_bytes);
}

void Launcher::free(const Column& column) const {
  if (column.bytes() > 0) {
    call_.free(pointer_to(column.address));
  }
}

void Launcher::scan(const Column& numbers, int64_t count) const {
  Column sums_before = constant(0);
  if (const int64_t tiles = tiles_of(count); tiles > 1) {
    sums_before = allocate(tiles, sizeof(int64_t));
    for_each_tile(SparseKernel::weft_sum_tiles, count, numbers.address, sums_before.address);
    scan(sums_before, tiles);
  }
  for_each_tile(SparseKernel::weft_scan_tiles, count, numbers.address, sums_before);
  free(sums_before);
}

int64_t Launcher::scan_and_total(const Column& numbers, int64_t count) const {
  void* last = pointer_to(numbers.address + count * sizeof(int64_t));
  call_.clear(last, sizeof(int64_t));
  scan(numbers, count + 1);
  int64_t total = 0;
  call_.download(&total, last, sizeof(total));
  return call_.has_failed() ? 0 : total;
}

int64_t Launcher::blocks_for(int64_t items) const {
  constexpr int64_t blocks_per_multiprocessor = 64;  // A few times as many as run at once.
  return std::min((items + block_threads - 1) / block_threads,
                  blocks_per_multiprocessor * call_.device.multiprocessors);
}

void Launcher::launch(SparseKernel kernel, int64_t blocks, void** arguments) const {
  if (!call_.has_failed()) {
    const bool sorts = kernel == SparseKernel::weft_move_by_digit;
    call_.launch(kernels_[static_cast<size_t>(kernel)],
                 {.grid = {blocks, 1, 1},
                  .threads = block_threads,
                  .shared_bytes = sorts ? sort_shared_bytes : scan_shared_bytes,
                  .arguments = arguments});
  }
}

}  // namespace weft::runtime::gpu
