// A stable radix sort of keys and their original positions, from the least digit up.

/// It runs for each level, from the last. `steps` says how each entry compares with the one before
/// by the levels so far, and `found` starts as zeros.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_survey_keys(i64 count, In keys, In inner_steps, Out steps, weft::Global<u64> found) {
  enum Step { same, up, down };
  u64 own[findings] = {};
  for (i64 item = first_item(); item < count; item += item_stride()) {
    const u64 key = get(keys, item);
    u64 step = up;
    if (item > 0) {
      const u64 before = get(keys, item - 1);
      step = key == before ? get(inner_steps, item) : u64(key > before ? up : down);
    }
    set(steps, item, step);
    own[coordinate_bits] |= key;
    own[falls] |= step == down;
    own[repeats] |= step == same;
  }
#pragma unroll
  for (int finding = 0; finding < findings; ++finding) {
    for (int distance = 1; distance < warp_lanes; distance *= 2) {
      own[finding] |= weft::shuffle_xor<u64>(whole_warp, own[finding], distance);
    }
    if (threadIdx.x % warp_lanes == 0 && own[finding] != 0) {
      weft::atomic_or<u64>(found + finding, own[finding]);
    }
  }
}

/// Puts one level's keys, taken in `order`, above the `shift` bits that are packed so far.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_pack_keys(i64 count, In keys, In order, int shift, Out packed) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    set(packed, item, get(keys, get(order, item)) << shift | (shift > 0 ? get(packed, item) : 0));
  }
}

__device__ __forceinline__ int digit_of(u64 key, int shift) {
  return int((key >> shift) % digits);
}

__device__ __forceinline__ int items_in_tile(i64 count) {
  const i64 rest = count - i64(blockIdx.x) * tile_items;
  return rest < tile_items ? int(rest) : tile_items;
}

/// `counts` is by digit and then by tile, so its scan says where each tile's share of a digit goes.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_count_digits(i64 count, In keys, int shift, weft::Global<i64> counts) {
  const weft::Shared<u32> bins = weft::shared<u32>(0, digits);
  if (threadIdx.x < digits) {
    bins[threadIdx.x] = 0;
  }
  __syncthreads();
  for (int item = threadIdx.x; item < items_in_tile(count); item += block_threads) {
    const u64 key = get(keys, i64(blockIdx.x) * tile_items + item);
    weft::atomic_add<u32>(bins + digit_of(key, shift), 1);
  }
  __syncthreads();
  if (threadIdx.x < digits) {
    counts[i64(threadIdx.x) * gridDim.x + blockIdx.x] = u32(bins[threadIdx.x]);
  }
}

/// Where the counter of that number lies. The gaps keep threads that each go through `digits` of
/// them in different banks.
__device__ __forceinline__ int padded(int counter) {
  return counter + counter / digits;
}

/// A block first orders its tile in shared memory, so that its writes come in runs.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_move_by_digit(i64 count, In keys, In order, int shift, weft::Global<const i64> starts,
                       Out moved_keys, Out moved_order) {
  // One for each digit and thread, by digit.
  const weft::Shared<u32> counters = weft::shared<u32>(scan_shared_bytes, padded_counters);
  const weft::Shared<u16> sorted =
      weft::shared<u16>(scan_shared_bytes + padded_counters * sizeof(u32), tile_items);
  const i64 tile = i64(blockIdx.x) * tile_items;
  const int items = items_in_tile(count);
  const int thread = threadIdx.x;
  const auto counter_of = [&](int item) {
    return padded(digit_of(get(keys, tile + item), shift) * block_threads + thread);
  };
  const int first = thread * items_per_thread;
  const int end = first + items_per_thread < items ? first + items_per_thread : items;

  for (int digit = 0; digit < digits; ++digit) {
    counters[padded(digit * block_threads + thread)] = 0;
  }
  for (int item = first; item < end; ++item) {
    const int counter = counter_of(item);
    counters[counter] = counters[counter] + 1;
  }
  __syncthreads();
  u32 sum = 0;
  for (int step = 0; step < digits; ++step) {
    sum += counters[padded(thread * digits + step)];
  }
  sum = u32(sum_before(sum));
  for (int step = 0; step < digits; ++step) {
    const u32 own = counters[padded(thread * digits + step)];
    counters[padded(thread * digits + step)] = sum;
    sum += own;
  }
  __syncthreads();
  for (int item = first; item < end; ++item) {
    const int counter = counter_of(item);
    const u32 rank = counters[counter];
    sorted[rank] = u16(item);
    counters[counter] = rank + 1;
  }
  __syncthreads();
  for (int rank = thread; rank < items; rank += block_threads) {
    const i64 item = tile + u16(sorted[rank]);
    const u64 key = get(keys, item);
    const int digit = digit_of(key, shift);
    // Each counter has moved on to where the next one began.
    const int lesser = digit == 0 ? 0 : u32(counters[padded(digit * block_threads - 1)]);
    const i64 place = starts[i64(digit) * gridDim.x + blockIdx.x] + (rank - lesser);
    set(moved_keys, place, key);
    set(moved_order, place, get(order, item));
  }
}
