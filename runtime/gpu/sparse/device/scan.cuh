// Exclusive prefix sums in place. A block takes a tile; the host scans the tiles' sums in between.

constexpr int warp_lanes = 32;
constexpr int block_warps = block_threads / warp_lanes;
constexpr u32 whole_warp = 0xffffffff;

/// The sum of `value` over the threads before this one. All of the block's threads must call it.
/// It uses the first `block_warps` words of shared memory.
__device__ __forceinline__ i64 sum_before(i64 value) {
  const weft::Shared<i64> warp_sums = weft::shared<i64>(0, block_warps);
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  i64 sum = value;
  for (int distance = 1; distance < warp_lanes; distance *= 2) {
    const i64 earlier = weft::shuffle<i64>(whole_warp, sum, lane >= distance ? lane - distance : 0);
    sum += lane >= distance ? earlier : 0;
  }
  if (lane == warp_lanes - 1) {
    warp_sums[warp] = sum;
  }
  __syncthreads();
  for (int other = 0; other < warp; ++other) {
    sum += warp_sums[other];
  }
  return sum - value;
}

extern "C" __global__ void __launch_bounds__(block_threads)
    weft_sum_tiles(i64 count, weft::Global<const i64> values, weft::Global<i64> sums) {
  const i64 tile = i64(blockIdx.x) * tile_items;
  i64 sum = 0;
  for (i64 item = tile + threadIdx.x; item < count && item < tile + tile_items;
       item += block_threads) {
    sum += values[item];
  }
  sum += sum_before(sum);
  if (threadIdx.x == block_threads - 1) {
    sums[blockIdx.x] = sum;
  }
}

extern "C" __global__ void __launch_bounds__(block_threads)
    weft_scan_tiles(i64 count, weft::Global<i64> values, In sums_before) {
  const i64 first = first_item() * items_per_thread;
  i64 own[items_per_thread];
  i64 sum = 0;
#pragma unroll
  for (int item = 0; item < items_per_thread; ++item) {
    own[item] = first + item < count ? i64(values[first + item]) : 0;
    sum += own[item];
  }
  sum = sum_before(sum) + get(sums_before, blockIdx.x);
#pragma unroll
  for (int item = 0; item < items_per_thread; ++item) {
    if (first + item < count) {
      values[first + item] = sum;
    }
    sum += own[item];
  }
}
