#include "runtime/io/entry_lines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "runtime/io/huge_pages.h"
#include "runtime/parallel_for.h"

namespace weft::io {
namespace {

constexpr size_t chunk_bytes = size_t{128} << 10;

bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r';
}

bool is_digit(char c) {
  return static_cast<unsigned char>(c - '0') < 10;
}

bool ends_content(char c) {
  return c == '\n' || c == '%' || c == '#';
}

// These stop at the line feed that every line has, so they need no end.

const char* skip_blanks(const char* place) {
  while (is_blank(*place)) {
    ++place;
  }
  return place;
}

bool ends_word(char c) {
  return is_blank(c) || ends_content(c);
}

std::string_view word_at(const char* place) {
  const char* end = place;
  while (!ends_word(*end)) {
    ++end;
  }
  return {place, end};
}

const char* next_line(const char* place) {
  while (*place++ != '\n') {
  }
  return place;
}

/// Reads the spellings that `from_chars` does not: `+1`, and Fortran's `1D3` and `1.0+003`.
template <class Real>
std::optional<Real> unusual_real(std::string_view word) {
  if (word.starts_with('+') && !word.starts_with("+-")) {
    word.remove_prefix(1);
  }
  std::array<char, 1100> text;  // The longest double has 767 digits, after some 300 zeros.
  if (word.size() >= text.size()) {
    return std::nullopt;
  }
  char* end = std::ranges::copy(word, text.begin()).out;
  if (const size_t at = word.find_first_not_of("0123456789.", 1); at != std::string_view::npos) {
    if (std::string_view("dDqQ").find(word[at]) != std::string_view::npos) {
      text[at] = 'e';
    } else if ((word[at] == '+' || word[at] == '-') && word.find('.') < at) {
      text[at] = 'e';
      end = std::ranges::copy(word.substr(at), text.begin() + at + 1).out;
    }
  }
  Real value = 0;
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  return error == std::errc() && stop == end ? std::optional(value) : std::nullopt;
}

/// A `long double` holds every 64-bit integer, and the reals that are too small for a `double`.
template <class Value>
std::optional<Value> unusual_number(std::string_view word) {
  if constexpr (std::is_floating_point_v<Value>) {
    if (const std::optional<double> value = unusual_real<double>(word)) {
      return value;
    }
  }
  const std::optional<long double> wide = unusual_real<long double>(word);
  using Limits = std::numeric_limits<Value>;
  const bool fits = wide && *wide >= Limits::lowest() && *wide <= Limits::max() &&
                    (!Limits::is_integer || *wide == std::trunc(*wide));
  return fits ? std::optional(static_cast<Value>(*wide)) : std::nullopt;
}

/// Gives the end of the number at `place`, or null.
template <class Value>
const char* read_number(const char* place, const char* end, Value& value) {
  if (const auto [stop, error] = std::from_chars(place, end, value);
      error == std::errc() && ends_word(*stop)) [[likely]] {
    return stop;
  }
  const std::string_view word = word_at(place);
  const std::optional<Value> unusual = unusual_number<Value>(word);
  value = unusual.value_or(0);
  return unusual ? place + word.size() : nullptr;
}

const char* read_index(const char* place, const char* end, int64_t& index) {
  constexpr int most_safe_digits = 18;
  const char* stop = place;
  uint64_t sum = 0;
  for (; is_digit(*stop); ++stop) {
    sum = 10 * sum + (*stop - '0');
  }
  index = static_cast<int64_t>(sum);
  const bool is_plain = stop != place && stop - place <= most_safe_digits && ends_word(*stop);
  return is_plain ? stop : read_number(place, end, index);
}

/// Whole lines, which one thread reads.
struct Chunk {
  std::string_view lines;
  int64_t first = 0;  // The place of its first entry.
  int64_t count = 0;  // At first an upper bound.
  const char* bad_word = nullptr;
  size_t bad_field = 0;
};

std::vector<Chunk> cut_into_chunks(std::string_view lines) {
  std::vector<Chunk> chunks;
  while (!lines.empty()) {
    const size_t size = lines.find('\n', std::min(chunk_bytes, lines.size() - 1)) + 1;
    chunks.push_back({lines.substr(0, size)});
    lines.remove_prefix(size);
  }
  return chunks;
}

/// Counts the lines that are not plainly empty or comments, in a loop that can be vectorized.
int64_t most_entries_in(std::string_view lines) {
  uint32_t count = ends_content(lines[0]) ? 0 : 1;
  for (size_t i = 1; i < lines.size(); ++i) {
    const char first = lines[i];
    count += static_cast<uint8_t>(uint8_t{lines[i - 1] == '\n'} & uint8_t{first != '\n'} &
                                  uint8_t{first != '#'} & uint8_t{first != '%'});
  }
  return count;
}

/// Stops at the first word that is wrong, missing or one too many.
template <class Value>
void read_chunk(Chunk& chunk, const LineForm& form, Entries& entries) {
  const size_t rank = form.extents.size();
  int64_t* coordinates = entries.coordinates.data() + chunk.first * rank;
  Value* values = entries.values.elements<Value>().data() + chunk.first;
  const char* end = chunk.lines.data() + chunk.lines.size();
  const auto stop_at = [&](const char* word, size_t field) {
    chunk.bad_word = word;
    chunk.bad_field = field;
  };
  int64_t count = 0;
  for (const char* place = chunk.lines.data(); place != end; place = next_line(place)) {
    place = skip_blanks(place);
    if (ends_content(*place)) {
      continue;
    }
    for (size_t field = 0; field < rank; ++field) {
      int64_t index = 0;
      const char* stop = read_index(place, end, index);
      if (stop == nullptr || index < 1 || index > form.extents[field]) {
        return stop_at(place, field);
      }
      *coordinates++ = index - 1;
      place = skip_blanks(stop);
    }
    values[count] = 1;
    const char* stop = form.has_value ? read_number(place, end, values[count]) : place;
    if (stop == nullptr) {
      return stop_at(place, rank);
    }
    place = skip_blanks(stop);
    if (!ends_content(*place)) {
      return stop_at(place, rank + 1);
    }
    ++count;
  }
  chunk.count = count;
}

std::string explain_bad_word(std::string_view word, size_t field, const LineForm& form) {
  const size_t rank = form.extents.size();
  if (word.empty() || field > rank) {
    const std::string indices = fmt::format("{} {}", rank, rank == 1 ? "index" : "indices");
    return fmt::format(
        "{}: each line of entries must hold {}",
        word.empty() ? "the line ends too soon" : quoted(word) + " is one word too many",
        rank == 0 ? "one value" : indices + (form.has_value ? " and a value" : " and no value"));
  }
  const std::optional<long double> number = unusual_real<long double>(word);
  if (std::ranges::any_of(word, [](char c) { return c < ' ' || c > '~'; })) {
    return fmt::format("{} has a character that is not printable ASCII, such as a no-break space",
                       quoted(word));
  }
  if (!number) {
    return fmt::format("{} is not a number{}", quoted(word),
                       word.find_first_of(",;") == std::string_view::npos
                           ? ""
                           : "; put spaces between numbers, and a point before decimals");
  }
  if (field == rank) {
    return fmt::format("{} cannot hold the value {}", runtime::name_of(form.dtype), quoted(word));
  }
  if (*number != std::trunc(*number)) {
    return fmt::format("the index {} is not a whole number", quoted(word));
  }
  return fmt::format("the index {} is outside 1 to {}{}", quoted(word), form.extents[field],
                     *number == 0 ? "; indices in this kind of file start at 1" : "");
}

/// Closes the gaps that lines with no entry have left.
void join_chunks(const std::vector<Chunk>& chunks, Entries& entries) {
  const size_t rank = entries.shape.size();
  const auto values = entries.values.elements<uint64_t>().begin();
  const auto coordinates = entries.coordinates.begin();
  int64_t count = 0;
  for (const Chunk& chunk : chunks) {
    if (chunk.first != count) {
      std::copy_n(values + chunk.first, chunk.count, values + count);
      std::copy_n(coordinates + chunk.first * rank, chunk.count * rank, coordinates + count * rank);
    }
    count += chunk.count;
  }
  entries.coordinates.resize(count * rank);
  entries.values = first_elements(std::move(entries.values), count);
}

template <class Visitor>
void with_wide_type(weft_dtype dtype, Visitor visit) {
  if (dtype.code == WEFT_FLOAT) {
    visit(double{});
  } else if (dtype.code == WEFT_INT) {
    visit(int64_t{});
  } else {
    visit(uint64_t{});
  }
}

}  // namespace

std::vector<std::string_view> take_words(std::string_view& text) {
  std::vector<std::string_view> words;
  const char* place = skip_blanks(&text.front());
  while (!ends_content(*place)) {
    words.push_back(word_at(place));
    place = skip_blanks(place + words.back().size());
  }
  text.remove_prefix(next_line(place) - text.data());
  return words;
}

std::string_view from_content_line(std::string_view text, int64_t skipped) {
  while (!text.empty() && (ends_content(*skip_blanks(&text.front())) || skipped-- > 0)) {
    text.remove_prefix(next_line(&text.front()) - text.data());
  }
  return text;
}

std::optional<int64_t> whole_number(std::string_view word) {
  return unusual_number<int64_t>(word);
}

Entries read_entry_lines(const TextFile& file, std::string_view lines, const LineForm& form) {
  std::vector<Chunk> chunks = cut_into_chunks(lines);
  const auto for_each_chunk = [&](double nanoseconds_per_byte, auto visit) {
    runtime::parallel_for(std::ssize(chunks),
                          nanoseconds_per_byte * static_cast<double>(lines.size()),
                          [&](int64_t begin, int64_t end) {
                            std::for_each(chunks.begin() + begin, chunks.begin() + end, visit);
                          });
  };
  for_each_chunk(0.1, [](Chunk& chunk) { chunk.count = most_entries_in(chunk.lines); });
  int64_t most = 0;
  for (Chunk& chunk : chunks) {
    chunk.first = std::exchange(most, most + chunk.count);
  }

  Entries entries{.shape = form.extents, .values = Array(widest_of_kind(form.dtype), {most})};
  reserve_in_huge_pages(entries.coordinates, most * form.extents.size());
  entries.coordinates.resize(most * form.extents.size());
  with_wide_type(entries.values.dtype(), [&]<class Value>(Value) {
    for_each_chunk(1, [&](Chunk& chunk) { read_chunk<Value>(chunk, form, entries); });
  });
  for (const Chunk& chunk : chunks) {
    if (chunk.bad_word != nullptr) {
      const std::string_view word = word_at(chunk.bad_word);
      file.refuse(word, explain_bad_word(word, chunk.bad_field, form));
    }
  }
  join_chunks(chunks, entries);
  return entries;
}

void write_entry_lines(const Entries& entries, std::string& text) {
  const auto append = [&](auto number, char separator) {
    std::array<char, 32> digits;
    char* end = std::to_chars(digits.begin(), digits.end() - 1, number).ptr;
    *end++ = separator;
    text.append(digits.data(), end);
  };
  const Array values = convert(entries.values, widest_of_kind(entries.values.dtype()));
  with_wide_type(values.dtype(), [&]<class Value>(Value) {
    for (int64_t entry = 0; entry < entries.size(); ++entry) {
      for (const int64_t index : entries.point(entry)) {
        append(index + 1, ' ');
      }
      append(values.elements<Value>()[entry], '\n');
    }
  });
}

}  // namespace weft::io
