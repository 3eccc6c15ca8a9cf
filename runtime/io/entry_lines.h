// What Matrix Market and FROSTT files share: lines of indices from 1, each followed by a value.
// Blank lines may come anywhere, and `%` or `#` starts a comment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/io/entries.h"
#include "runtime/io/text_file.h"

namespace weft::io {

/// Removes the first line from `text`, which is whole lines, and gives its words.
std::vector<std::string_view> take_words(std::string_view& text);

/// The text from its first line that is neither blank nor a comment, once `skipped` such lines
/// have been passed.
std::string_view from_content_line(std::string_view text, int64_t skipped = 0);

/// Also one that is spelled like a real.
std::optional<int64_t> whole_number(std::string_view word);

struct LineForm {
  std::vector<int64_t> extents;  // One for each index.
  bool has_value = true;         // Otherwise every value is 1.
  weft_dtype dtype{};            // Of the parameter. Values are read in the widest of its kind.
};

/// Reads `lines`, a part of the file, on all threads. The shape is the extents.
Entries read_entry_lines(const TextFile& file, std::string_view lines, const LineForm& form);

/// Appends a line for each entry. Reals have the fewest digits that give the same `f64`.
void write_entry_lines(const Entries& entries, std::string& text);

}  // namespace weft::io
