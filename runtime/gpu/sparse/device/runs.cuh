// Runs of neighbouring entries that have the same keys: a node of a level, or the terms of a total.

/// It runs for each level. The scan of `marks` then gives each entry the number of its run.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_mark_run_ends(i64 count, In keys, bool is_first_level, weft::Global<i64> marks) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    const bool ends_run = item + 1 == count || get(keys, item) != get(keys, item + 1);
    if (ends_run || is_first_level) {
      marks[item] = ends_run ? 1 : 0;
    }
  }
}

__device__ __forceinline__ bool starts_run(const In& positions, i64 item) {
  return item == 0 || get(positions, item - 1) != get(positions, item);
}

/// Of the entries that have one position, the first is written there.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_scatter_runs(i64 count, In from, In positions, Out to) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    if (starts_run(positions, item)) {
      set(to, get(positions, item), get(from, item));
    }
  }
}

/// `min` and `max` propagate NaN.
template <class T>
__device__ __forceinline__ T combined(T a, T b, Combine how) {
  switch (how) {
    case Combine::Add:
      return a + b;
    case Combine::Multiply:
      return a * b;
    case Combine::Min:
      return a < b || a != a ? a : b;
    default:
      return a > b || a != a ? a : b;
  }
}

__device__ __forceinline__ u64 combined_bits(u64 a, u64 b, Combine how, Number number, i64 bytes) {
  if (how == Combine::And || how == Combine::Or) {
    return how == Combine::And ? a & b : a | b;
  }
  if (number == Number::Signed && (how == Combine::Min || how == Combine::Max)) {
    const u64 sign = u64(1) << (8 * bytes - 1);  // Flipped, it orders them as unsigned.
    return combined(a ^ sign, b ^ sign, how) ^ sign;
  }
  if (number == Number::Signed || number == Number::Unsigned) {
    return combined(a, b, how);  // Whatever carries past the width is never stored.
  }
  if (bytes == 8) {
    return weft::bitcast<u64>(combined(weft::bitcast<f64>(a), weft::bitcast<f64>(b), how));
  }
  if (bytes == 4) {
    return weft::bitcast<u32>(
        combined(weft::bitcast<f32>(u32(a)), weft::bitcast<f32>(u32(b)), how));
  }
  return number == Number::Float
             ? u16(weft::to_f16(combined(weft::to_f32(f16(a)), weft::to_f32(f16(b)), how)))
             : u16(weft::to_bf16(combined(weft::to_f32(bf16(a)), weft::to_f32(bf16(b)), how)));
}

/// One thread takes a run's terms in order, so a total has the same bits however the work was cut.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_combine_runs(i64 count, In from, In positions, Out to, Combine how, Number number) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    if (starts_run(positions, item)) {
      u64 total = get(from, item);
      for (i64 term = item + 1; term < count && !starts_run(positions, term); ++term) {
        total = combined_bits(total, get(from, term), how, number, from.tag.bytes);
      }
      set(to, get(positions, item), total);
    }
  }
}
