#include "runtime/io/entries.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "runtime/abi.h"
#include "runtime/sparse/levels.h"
#include "runtime/sparse/records.h"

namespace weft::io {
namespace {

void require_points_in_shape(const Entries& entries) {
  const size_t rank = entries.shape.size();
  const auto is_extent = [](int64_t extent) {
    return extent >= 0 && extent <= runtime::max_extent;
  };
  if (rank > runtime::max_rank || !std::ranges::all_of(entries.shape, is_extent)) {
    throw Error(fmt::format("a tensor cannot have the shape {}", bracketed(entries.shape)),
                WEFT_BAD_SHAPE);
  }
  if (entries.coordinates.size() != rank * entries.size()) {
    throw Error("a list of entries does not have a point for each value");
  }
  const auto is_below = [](int64_t index, int64_t extent) { return index >= 0 && index < extent; };
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    if (!std::ranges::equal(entries.point(entry), entries.shape, is_below)) {
      throw Error(fmt::format("the entry at {} is outside the shape {}",
                              bracketed(entries.point(entry)), bracketed(entries.shape)),
                  WEFT_OUT_OF_RANGE);
    }
  }
}

bool ascend_strictly(const Entries& entries) {
  for (int64_t entry = 1; entry < entries.size(); ++entry) {
    if (!std::ranges::lexicographical_compare(entries.point(entry - 1), entries.point(entry))) {
      return false;
    }
  }
  return true;
}

/// Each has the bits of its value, which has 64 of them. A tensor of rank 0 gets one key of 0.
runtime::Records sorted_records(const Entries& entries) {
  const std::vector<int64_t> origin{0};
  const bool is_scalar = entries.shape.empty();
  runtime::Records records(is_scalar ? origin : entries.shape);
  if (records.resize(entries.size())) {
    const std::span<const uint64_t> bits = entries.values.elements<uint64_t>();
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      records.set(entry, is_scalar ? origin.data() : entries.point(entry).data(), bits[entry]);
    }
    if (records.sort()) {
      return records;
    }
  }
  throw Error(weft_error_message(), WEFT_OUT_OF_MEMORY);
}

/// `Sum` is wide enough that only the total can be out of range, whatever the order of the terms.
template <class Value, class Sum>
void add_up(const runtime::Records& records, Entries& entries) {
  const auto rank = static_cast<int>(entries.shape.size());
  const auto term = [&](int64_t record) { return std::bit_cast<Value>(records.payload(record)); };
  int64_t count = 0;
  for (int64_t record = 0; record < records.size(); ++count) {
    for (int dimension = 0; dimension < rank; ++dimension) {
      entries.coordinates[count * rank + dimension] = records.key(record, dimension);
    }
    Sum sum = term(record++);
    for (; record < records.size() && records.repeats(record); ++record) {
      sum += term(record);
    }
    if (std::is_integral_v<Value> && static_cast<Value>(sum) != sum) {
      throw Error(fmt::format("the entries at {} add up to more than 64 bits can hold",
                              bracketed(entries.point(count))));
    }
    entries.values.elements<Value>()[count] = static_cast<Value>(sum);
  }
  entries.coordinates.resize(count * rank);
  entries.values = first_elements(std::move(entries.values), count);
}

}  // namespace

weft_dtype widest_of_kind(weft_dtype dtype) {
  if (dtype.code == WEFT_FLOAT || dtype.code == WEFT_BFLOAT) {
    return dtype_of<double>();
  }
  return dtype == dtype_of<uint64_t>() ? dtype : dtype_of<int64_t>();
}

Entries convert(Entries entries, weft_dtype dtype) {
  if (entries.values.dtype() == dtype) {
    return entries;
  }
  try {
    entries.values = convert(std::as_const(entries.values), dtype);
  } catch (const Error&) {  // It names a place in the list, and the point would say more.
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      try {
        bits_of(entries.values.at(entry), dtype);
      } catch (const Error& error) {
        throw Error(fmt::format("{} at {}", error.what(), bracketed(entries.point(entry))));
      }
    }
    throw;
  }
  return entries;
}

Entries sum_duplicates(Entries entries) {
  require_points_in_shape(entries);
  if (ascend_strictly(entries)) {
    return entries;
  }
  const weft_dtype dtype = entries.values.dtype();
  const weft_dtype wide = widest_of_kind(dtype);
  entries = convert(std::move(entries), wide);
  const runtime::Records records = sorted_records(entries);
  if (wide.code == WEFT_FLOAT) {
    add_up<double, double>(records, entries);
  } else if (wide.code == WEFT_INT) {
    add_up<int64_t, __int128>(records, entries);
  } else {
    add_up<uint64_t, __int128>(records, entries);
  }
  return convert(std::move(entries), dtype);
}

Entries entries_of(const Array& array, const Number& fill) {
  const uint64_t fill_bits = bits_of(fill, array.dtype());
  const bool is_real = widest_of_kind(array.dtype()).code == WEFT_FLOAT;
  const bool is_nan = std::holds_alternative<double>(fill) && std::isnan(std::get<double>(fill));
  Entries entries{.shape = array.shape()};
  runtime::with_value_type(array.dtype().bits, [&]<class Bits>(Bits) {
    const Bits magnitude = static_cast<Bits>(~Bits{0}) >> 1;
    const Bits compared = is_real && (fill_bits & magnitude) == 0 ? magnitude : ~Bits{0};
    std::vector<Bits> values;
    std::vector<int64_t> point(entries.shape.size());
    for (int64_t position = 0; position < array.size(); ++position) {
      const Bits bits = array.elements<Bits>()[position];
      if (is_nan ? !std::isnan(std::get<double>(array.at(position)))
                 : ((bits ^ fill_bits) & compared) != 0) {
        entries.coordinates.insert(entries.coordinates.end(), point.begin(), point.end());
        values.push_back(bits);
      }
      for (size_t dimension = point.size(); dimension-- > 0;) {
        if (++point[dimension] < entries.shape[dimension]) {
          break;
        }
        point[dimension] = 0;
      }
    }
    entries.values = Array(array.dtype(), {std::ssize(values)});
    std::ranges::copy(values, entries.values.elements<Bits>().begin());
  });
  return entries;
}

Array to_array(Entries entries, const Number& fill) {
  entries = sum_duplicates(std::move(entries));
  Array array(entries.values.dtype(), entries.shape);
  runtime::with_value_type(array.dtype().bits, [&]<class Bits>(Bits) {
    const std::span<Bits> elements = array.elements<Bits>();
    std::ranges::fill(elements, static_cast<Bits>(bits_of(fill, array.dtype())));
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      int64_t position = 0;
      for (size_t dimension = 0; dimension < entries.shape.size(); ++dimension) {
        position = position * entries.shape[dimension] + entries.point(entry)[dimension];
      }
      elements[position] = entries.values.elements<Bits>()[entry];
    }
  });
  return array;
}

}  // namespace weft::io
