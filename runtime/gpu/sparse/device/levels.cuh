// From an ordered list of entries to levels, and back.

extern "C" __global__ void __launch_bounds__(block_threads)
    weft_place_in_full_level(i64 count, In parents, i64 extent, In keys, Out positions) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    set(positions, item, get(parents, item) * extent + get(keys, item));
  }
}

/// A thread for each start and not for each entry, since very many parents in a row may be empty.
/// `positions` has one more element than there are entries.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_find_starts(i64 count, In parents, i64 entries, In positions, Out starts) {
  for (i64 parent = first_item(); parent < count; parent += item_stride()) {
    set(starts, parent, get(positions, first_at_least(parents, entries, parent)));
  }
}

/// Takes each position of the last level one step towards the root. It adds this level's part to
/// the entry's index, and clears `is_stored` if the position turns out to hold no entry.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_climb(i64 count, LevelShape level, In starts, In coordinates, In present, In positions,
               In other_part, Out parents, Out indices, Out is_stored) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    const i64 position = get(positions, item);
    const i64 extent = level.full_extent;
    const i64 coordinate = extent > 0 ? position % extent : get(coordinates, position);
    const i64 index = get(other_part, item) + coordinate * level.scale;
    set(indices, item, index);
    if (index >= level.dimension_extent || get(present, position) == 0) {
      set(is_stored, item, 0);
    }
    i64 parent = position;
    if (!level.is_singleton) {
      parent =
          extent > 0 ? position / extent : first_at_least(starts, level.parents, position + 1) - 1;
    }
    set(parents, item, parent);
  }
}

/// Writes `from / scale % modulus` for each position that is stored, at its number among those.
/// `numbers` has one more element, and a modulus of 0 stands for none.
extern "C" __global__ void __launch_bounds__(block_threads)
    weft_list_stored(i64 count, In from, u64 scale, u64 modulus, In numbers, Out to) {
  for (i64 item = first_item(); item < count; item += item_stride()) {
    if (const u64 number = get(numbers, item); number != get(numbers, item + 1)) {
      const u64 part = scale > 1 ? get(from, item) / scale : get(from, item);
      set(to, number, modulus > 0 ? part % modulus : part);
    }
  }
}
