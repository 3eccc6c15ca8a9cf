#include "runtime/io/matrix_market.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cctype>
#include <initializer_list>
#include <utility>

#include "runtime/abi.h"
#include "runtime/io/entry_lines.h"
#include "runtime/io/huge_pages.h"

namespace weft::io {
namespace {

enum class Symmetry : uint8_t { General, Symmetric, Skew };

struct Header {
  bool is_vector = false;
  bool is_array = false;
  bool is_pattern = false;
  Symmetry symmetry = Symmetry::General;
  std::vector<int64_t> shape;
  int64_t line_count = 0;      // Of entries, as the header claims.
  std::string_view size_line;  // Where it does so.
};

std::string lower_case(std::string_view word) {
  std::string text(word);
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

Header read_banner(const TextFile& file, std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size() - 1));
  const std::string_view start = text;
  text.remove_prefix(text.find_first_not_of('%'));
  const std::vector<std::string_view> words = take_words(text);
  if (!start.starts_with('%') || words.empty() || lower_case(words[0]) != "matrixmarket") {
    file.refuse(start,
                "a Matrix Market file must start with a banner, such as "
                "`%%MatrixMarket matrix coordinate real general`");
  }
  const auto choose = [&](size_t position, const char* what,
                          std::initializer_list<std::string_view> choices) {
    std::string word = position < words.size() ? lower_case(words[position]) : "";
    if (std::ranges::find(choices, word) != choices.end()) {
      return word;
    }
    std::string list;
    for (const std::string_view choice : choices) {
      list += fmt::format("{}{}", list.empty() ? "" : ", ", choice);
    }
    if (word.empty()) {
      file.refuse(words.back().substr(words.back().size()),
                  fmt::format("the banner ends before its {}, which is one of: {}", what, list));
    }
    file.refuse(
        words[position],
        word == "complex"
            ? "the values are complex, and Weft has no complex type; save the real and "
              "imaginary parts as two files"
            : fmt::format("{} is no {}; use one of: {}", quoted(words[position]), what, list));
  };
  Header header;
  header.is_vector = choose(1, "kind of object", {"matrix", "vector"}) == "vector";
  header.is_array = choose(2, "format", {"coordinate", "array"}) == "array";
  header.is_pattern =
      choose(3, "field", {"real", "double", "integer", "unsigned-integer", "pattern"}) == "pattern";
  const std::string symmetry =
      choose(4, "symmetry", {"general", "symmetric", "skew-symmetric", "hermitian"});
  if (symmetry != "general") {
    header.symmetry = symmetry == "skew-symmetric" ? Symmetry::Skew : Symmetry::Symmetric;
  }
  if (header.is_array && header.is_pattern) {
    file.refuse(words[3], "an array lists values, so it cannot be a pattern");
  }
  if (header.is_vector && header.symmetry != Symmetry::General) {
    file.refuse(words[4], "a vector has no symmetry; use `general`");
  }
  return header;
}

/// It saturates, and then no file holds so many.
int64_t count_array_values(const Header& header) {
  const __int128 rows = header.shape[0];
  __int128 count = header.is_vector ? rows : rows * header.shape[1];
  if (header.symmetry != Symmetry::General) {
    count = (count + (header.symmetry == Symmetry::Skew ? -rows : rows)) / 2;
  }
  return static_cast<int64_t>(std::min<__int128>(count, INT64_MAX));
}

void read_size_line(const TextFile& file, std::string_view& text, Header& header) {
  const std::string meaning = fmt::format("{}{}", header.is_vector ? "the length" : "rows, columns",
                                          header.is_array ? "" : ", entries");
  text = from_content_line(text);
  if (text.empty()) {
    file.refuse(file.text().substr(file.text().size() - 1),
                fmt::format("the file ends before its size line ({})", meaning));
  }
  const std::vector<std::string_view> words = take_words(text);
  header.size_line = words[0];
  const size_t rank = header.is_vector ? 1 : 2;
  if (const size_t needed = rank + (header.is_array ? 0 : 1); words.size() != needed) {
    file.refuse(header.size_line, fmt::format("the size line must hold {} numbers ({}), not {}",
                                              needed, meaning, words.size()));
  }
  for (const std::string_view word : words) {
    const int64_t limit = header.shape.size() < rank ? runtime::max_extent : INT64_MAX;
    header.line_count = whole_number(word).value_or(-1);
    if (header.line_count < 0 || header.line_count > limit) {
      file.refuse(
          word, fmt::format("the size {} is not a whole number from 0 to {}", quoted(word), limit));
    }
    if (header.shape.size() < rank) {
      header.shape.push_back(header.line_count);
    }
  }
  if (header.symmetry != Symmetry::General && header.shape[0] != header.shape[1]) {
    file.refuse(header.size_line,
                fmt::format("a matrix with a symmetry must be square, not {} by {}",
                            header.shape[0], header.shape[1]));
  }
  header.line_count = header.is_array ? count_array_values(header) : header.line_count;
}

/// The bits of the value that faces a listed one across the diagonal.
class Mirror {
 public:
  Mirror(const TextFile& file, std::string_view lines, const Header& header, const Array& values)
      : file_(file), lines_(lines), is_skew_(header.symmetry == Symmetry::Skew), values_(values) {}

  uint64_t operator()(int64_t entry) const {
    constexpr uint64_t sign = uint64_t{1} << 63;
    const uint64_t bits = values_.elements<uint64_t>()[entry];
    if (!is_skew_ || values_.dtype().code == WEFT_FLOAT) {
      return is_skew_ ? bits ^ sign : bits;
    }
    if (values_.dtype().code == WEFT_INT ? bits == sign : bits != 0) {
      file_.refuse(
          from_content_line(lines_, entry),
          fmt::format("the matrix is skew-symmetric, and {} cannot hold this value negated",
                      runtime::name_of(values_.dtype())));
    }
    return -bits;
  }

 private:
  const TextFile& file_;
  std::string_view lines_;
  bool is_skew_;
  const Array& values_;
};

/// The file lists the columns in turn, or with a symmetry their parts in the lower triangle.
Array arrange(const Header& header, const Array& values, const Mirror& mirror) {
  Array array(values.dtype(), header.shape);
  const std::span<uint64_t> elements = array.elements<uint64_t>();
  const int64_t rows = header.shape[0];
  const int64_t columns = header.is_vector ? 1 : header.shape[1];
  const bool is_general = header.symmetry == Symmetry::General;
  for (int64_t column = 0, entry = 0; entry < values.size(); ++column) {
    const int64_t top = header.symmetry == Symmetry::Skew ? column + 1 : column;
    for (int64_t row = is_general ? 0 : top; row < rows; ++row, ++entry) {
      elements[row * columns + column] = values.elements<uint64_t>()[entry];
      if (!is_general && row != column) {
        elements[column * columns + row] = mirror(entry);
      }
    }
  }
  return array;
}

Entries with_other_triangle(const Entries& listed, const Mirror& mirror) {
  int64_t count = 2 * listed.size();
  for (int64_t entry = 0; entry < listed.size(); ++entry) {
    count -= listed.coordinates[2 * entry] == listed.coordinates[2 * entry + 1] ? 1 : 0;
  }
  Entries all{.shape = listed.shape, .values = Array(listed.values.dtype(), {count})};
  reserve_in_huge_pages(all.coordinates, 2 * count);
  all.coordinates.resize(2 * count);
  int64_t* coordinates = all.coordinates.data();
  uint64_t* values = all.values.elements<uint64_t>().data();
  for (int64_t entry = 0; entry < listed.size(); ++entry) {
    const int64_t row = *coordinates++ = listed.coordinates[2 * entry];
    const int64_t column = *coordinates++ = listed.coordinates[2 * entry + 1];
    *values++ = listed.values.elements<uint64_t>()[entry];
    if (row != column) {
      *coordinates++ = column;
      *coordinates++ = row;
      *values++ = mirror(entry);
    }
  }
  return all;
}

std::string banner(const char* format, const Array& values) {
  const char* field = widest_of_kind(values.dtype()).code == WEFT_FLOAT ? "real" : "integer";
  if (values.dtype() == dtype_of<uint64_t>() &&
      std::ranges::any_of(values.elements<int64_t>(), [](int64_t bits) { return bits < 0; })) {
    field = "unsigned-integer";  // SciPy's word for values that its `integer` cannot hold.
  }
  return fmt::format("%%MatrixMarket matrix {} {} general\n", format, field);
}

/// For each dimension at the new rank, the old one that it is, or -1. Nothing if none would do.
std::optional<std::vector<int>> kept_dimensions(const std::vector<int64_t>& shape, size_t rank) {
  if (rank > 2 || rank == shape.size()) {
    return std::nullopt;
  }
  std::vector<int> kept;
  for (int dimension = 0; std::cmp_less(dimension, shape.size()); ++dimension) {
    if (shape[dimension] != 1) {
      kept.push_back(dimension);
    }
  }
  if (kept.size() > rank) {
    return std::nullopt;
  }
  kept.resize(rank, -1);
  return kept;
}

void append_kept(std::span<const int64_t> numbers, const std::vector<int>& kept, int64_t otherwise,
                 std::vector<int64_t>& result) {
  for (const int dimension : kept) {
    result.push_back(dimension < 0 ? otherwise : numbers[dimension]);
  }
}

}  // namespace

std::variant<Array, Entries> read_matrix_market(const TextFile& file, weft_dtype dtype) {
  std::string_view text = file.text();
  Header header = read_banner(file, text);
  read_size_line(file, text, header);
  const LineForm form{header.is_array ? std::vector<int64_t>() : header.shape, !header.is_pattern,
                      dtype};
  Entries entries = read_entry_lines(file, text, form);
  if (entries.size() < header.line_count) {
    file.refuse(header.size_line,
                fmt::format("the size line calls for {} entries, but the file ends after {}",
                            header.line_count, entries.size()));
  }
  if (entries.size() > header.line_count) {
    file.refuse(from_content_line(text, header.line_count),
                fmt::format("the size line calls for {} entries, but the file has {}",
                            header.line_count, entries.size()));
  }
  const Mirror mirror(file, text, header, entries.values);
  if (header.is_array) {
    return arrange(header, entries.values, mirror);
  }
  if (header.symmetry != Symmetry::General) {
    return with_other_triangle(entries, mirror);
  }
  return entries;
}

std::string encode_matrix_market(const Array& array) {
  const int64_t rows = array.shape().empty() ? 1 : array.shape()[0];
  const int64_t columns = array.shape().size() < 2 ? 1 : array.shape()[1];
  Entries by_column{.values = Array(array.dtype(), {array.size()})};
  const int64_t bytes = array.dtype().bits / 8;
  for (int64_t entry = 0; entry < array.size(); ++entry) {
    std::copy_n(array.data() + (entry % rows * columns + entry / rows) * bytes, bytes,
                by_column.values.data() + entry * bytes);
  }
  std::string text = banner("array", array) + fmt::format("{} {}\n", rows, columns);
  write_entry_lines(by_column, text);
  return text;
}

std::string encode_matrix_market(Entries entries) {
  fit_rank(entries, 2);
  std::string text = banner("coordinate", entries.values) +
                     fmt::format("{} {} {}\n", entries.shape[0], entries.shape[1], entries.size());
  write_entry_lines(entries, text);
  return text;
}

void fit_rank(Array& array, size_t rank) {
  if (const auto kept = kept_dimensions(array.shape(), rank)) {
    std::vector<int64_t> shape;
    append_kept(array.shape(), *kept, 1, shape);
    array.reshape(std::move(shape));
  }
}

void fit_rank(Entries& entries, size_t rank) {
  if (const auto kept = kept_dimensions(entries.shape, rank)) {
    Entries fitted;
    append_kept(entries.shape, *kept, 1, fitted.shape);
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      append_kept(entries.point(entry), *kept, 0, fitted.coordinates);
    }
    fitted.values = std::move(entries.values);
    entries = std::move(fitted);
  }
}

}  // namespace weft::io
