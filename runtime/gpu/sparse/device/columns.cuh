// Reading and writing columns, and kernels that only move their elements.
using namespace weft::runtime::gpu;

using In = weft::Tagged<const u8, Elements>;
using Out = weft::Tagged<u8, Elements>;

// Inlined, these two make the compiler copy each loop for every mix of widths.

template <class Byte>
__device__ __noinline__ u64 get(weft::Tagged<Byte, Elements> column, i64 position) {
  switch (column.tag.bytes) {
    case Elements::constant:
      return column.tag.value;
    case Elements::counting:
      return position;
    case 1:
      return weft::reinterpret<const u8>(column.pointer)[position];
    case 2:
      return weft::reinterpret<const u16>(column.pointer)[position];
    case 4:
      return weft::reinterpret<const u32>(column.pointer)[position];
    default:
      return weft::reinterpret<const u64>(column.pointer)[position];
  }
}

__device__ __noinline__ void set(Out column, i64 position, u64 value) {
  if (column.tag.bytes == 1) {
    column.pointer[position] = u8(value);
  } else if (column.tag.bytes == 2) {
    weft::reinterpret<u16>(column.pointer)[position] = u16(value);
  } else if (column.tag.bytes == 4) {
    weft::reinterpret<u32>(column.pointer)[position] = u32(value);
  } else if (column.tag.bytes == 8) {
    weft::reinterpret<u64>(column.pointer)[position] = value;
  }
}

/// The first of `count` positions at which an ascending column has at least `wanted`, or `count`.
__device__ __forceinline__ i64 first_at_least(const In& column, i64 count, u64 wanted) {
  i64 low = 0;
  while (low < count) {
    const i64 middle = low + (count - low) / 2;
    if (get(column, middle) < wanted) {
      low = middle + 1;
    } else {
      count = middle;
    }
  }
  return low;
}

// Kernels that are not over tiles stride over their items, whatever the grid.

__device__ __forceinline__ i64 first_item() {
  return i64(blockIdx.x) * block_threads + threadIdx.x;
}

__device__ __forceinline__ i64 item_stride() {
  return i64(gridDim.x) * block_threads;
}

extern "C" __global__ void __launch_bounds__(block_threads)
    weft_gather(i64 count, In from, In positions, Out to) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    set(to, item, get(from, get(positions, item)));
  }
}
