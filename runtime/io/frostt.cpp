#include "runtime/io/frostt.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/abi.h"
#include "runtime/io/entry_lines.h"

namespace weft::io {

Entries read_frostt(const TextFile& file, weft_dtype dtype, int wanted_rank) {
  const std::string_view lines = from_content_line(file.text());
  std::string_view rest = lines;
  const size_t rank = lines.empty() ? wanted_rank : take_words(rest).size() - 1;
  if (rank > runtime::max_rank) {
    file.refuse(lines, fmt::format("this entry has {} indices, over the limit of {}", rank,
                                   runtime::max_rank));
  }
  const LineForm form{std::vector<int64_t>(rank, runtime::max_extent), true, dtype};
  Entries entries = read_entry_lines(file, lines, form);
  std::ranges::fill(entries.shape, 0);
  for (int64_t entry = 0; entry < entries.size(); ++entry) {
    std::ranges::transform(
        entries.shape, entries.point(entry), entries.shape.begin(),
        [](int64_t extent, int64_t index) { return std::max(extent, index + 1); });
  }
  return entries;
}

std::string encode_frostt(const Entries& entries) {
  std::string text;
  write_entry_lines(entries, text);
  return text;
}

std::string encode_frostt(const Array& array) {
  const Entries entries = entries_of(array, int64_t{0});
  std::string text = encode_frostt(entries);
  Entries corner{array.shape(), array.shape(), Array(array.dtype(), {1})};
  std::ranges::for_each(corner.coordinates, [](int64_t& index) { --index; });
  const bool has_corner =
      entries.size() > 0 && std::ranges::equal(entries.point(entries.size() - 1), corner.point(0));
  if (array.size() > 0 && !has_corner) {
    write_entry_lines(corner, text);
  }
  return text;
}

}  // namespace weft::io
