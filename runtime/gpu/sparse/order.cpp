// Ordering a list of entries. Most lists are in order already, so it looks before it sorts.
#include <algorithm>
#include <bit>
#include <utility>

#include "runtime/gpu/sparse/launcher.h"
#include "runtime/gpu/sparse/list.h"

namespace weft::runtime::gpu {
namespace {

using Survey = std::array<std::array<uint64_t, findings>, WEFT_MAX_LEVELS>;

Survey survey(const Launcher& launcher, const EntryList& list) {
  const Column found = launcher.allocate(1, sizeof(Survey));
  launcher.call().clear(pointer_to(found.address), sizeof(Survey));
  Column steps;
  for (int level = list.tensor.level_count - 1; level >= 0; --level) {
    const Column outer_steps = level > 0 ? launcher.allocate(list.count, 1) : Column();
    launcher.for_each_item(SparseKernel::weft_survey_keys, list.count, list.keys[level], steps,
                           outer_steps, found.address + level * sizeof(Survey::value_type));
    launcher.free(std::exchange(steps, outer_steps));
  }
  Survey result{};
  launcher.call().download(&result, pointer_to(found.address), sizeof(Survey));
  launcher.free(found);
  return launcher.call().has_failed() ? Survey{} : result;
}

/// Sorts `order`, a permutation of the entries, by keys that are in that order. It uses both up.
Column sort_by(const Launcher& launcher, int64_t count, Column order, Column keys, int bits) {
  const int64_t counters = digits * tiles_of(count);
  const Column starts = launcher.allocate(counters, sizeof(int64_t));
  for (int shift = 0; shift < bits; shift += digit_bits) {
    const Column moved = launcher.allocate(count, keys.bytes());
    const Column moved_order = launcher.allocate(count, count <= UINT32_MAX ? 4 : 8);
    launcher.for_each_tile(SparseKernel::weft_count_digits, count, keys, shift, starts.address);
    launcher.scan(starts, counters);
    launcher.for_each_tile(SparseKernel::weft_move_by_digit, count, keys, order, shift,
                           starts.address, moved, moved_order);
    launcher.free(std::exchange(keys, moved));
    launcher.free(std::exchange(order, moved_order));
  }
  launcher.free(keys);
  launcher.free(starts);
  return order;
}

/// Replaces a column by what `kernel` makes of it and `positions`.
void rewrite(const Launcher& launcher, SparseKernel kernel, int64_t count, Column& column,
             const Column& positions, int64_t new_count) {
  const Column result = launcher.allocate(new_count, column.bytes());
  launcher.for_each_item(kernel, count, column, positions, result);
  launcher.free(std::exchange(column, result));
}

/// The sort is stable, so it can leave out the last levels if the list already ascends by those. A
/// transpose is thus sorted by its columns alone.
void sort(const Launcher& launcher, EntryList& list, const Survey& found) {
  const auto width = [&](int level) {
    return static_cast<int>(std::bit_width(found[level][coordinate_bits]));
  };
  int end = 0;
  while (end < list.tensor.level_count && found[end][falls] != 0) {
    ++end;
  }
  Column order = counting;
  while (end > 0) {
    int begin = end;  // As many levels as fit one word are sorted together.
    int bits = 0;
    while (begin > 0 && (begin == end || bits + width(begin - 1) < 64)) {
      bits += width(--begin);
    }
    const Column packed = launcher.allocate(list.count, bits <= 32 ? 4 : 8);
    for (int shift = 0; end > begin; shift += width(end)) {
      launcher.for_each_item(SparseKernel::weft_pack_keys, list.count, list.keys[--end], order,
                             shift, packed);
    }
    order = sort_by(launcher, list.count, order, packed, bits);
  }
  for (Column& keys : list.all_keys()) {
    rewrite(launcher, SparseKernel::weft_gather, list.count, keys, order, list.count);
  }
  rewrite(launcher, SparseKernel::weft_gather, list.count, list.values, order, list.count);
  launcher.free(order);
}

Number number_of(weft_dtype dtype) {
  switch (dtype.code) {
    case WEFT_INT:
      return Number::Signed;
    case WEFT_FLOAT:
      return Number::Float;
    case WEFT_BFLOAT:
      return Number::BrainFloat;
    default:
      return Number::Unsigned;
  }
}

void merge_repeats(const Launcher& launcher, EntryList& list) {
  int64_t runs = 0;
  const Column positions = number_runs(launcher, list, list.tensor.level_count, runs);
  if (runs < list.count) {
    for (Column& keys : list.all_keys()) {
      rewrite(launcher, SparseKernel::weft_scatter_runs, list.count, keys, positions, runs);
    }
    if (list.combine == Combine::Nothing) {
      rewrite(launcher, SparseKernel::weft_scatter_runs, list.count, list.values, positions, runs);
    } else {
      const Column totals = launcher.allocate(runs, list.values.bytes());
      launcher.for_each_item(SparseKernel::weft_combine_runs, list.count, list.values, positions,
                             totals, list.combine, number_of(list.tensor.dtype));
      launcher.free(std::exchange(list.values, totals));
    }
    list.count = runs;
  }
  launcher.free(positions);
}

}  // namespace

Column number_runs(const Launcher& launcher, const EntryList& list, int levels, int64_t& runs) {
  const Column numbers = launcher.allocate(list.count + 1, sizeof(int64_t));
  for (int level = 0; level < levels; ++level) {
    launcher.for_each_item(SparseKernel::weft_mark_run_ends, list.count, list.keys[level],
                           level == 0, numbers.address);
  }
  runs = launcher.scan_and_total(numbers, list.count);
  return numbers;
}

void put_in_order(const Launcher& launcher, EntryList& list) {
  if (list.count < 2) {
    return;
  }
  const Survey found = survey(launcher, list);
  const bool is_sorted = found[0][falls] == 0;
  if (!is_sorted) {
    sort(launcher, list, found);
  }
  if (!is_sorted || found[0][repeats] != 0) {
    merge_repeats(launcher, list);
  }
}

}  // namespace weft::runtime::gpu
