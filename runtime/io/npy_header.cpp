#include "runtime/io/npy_header.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <set>

#include <weft/view.h>

#include "runtime/dtype.h"

namespace weft::io {
namespace {

constexpr bool host_is_big_endian = std::endian::native == std::endian::big;

/// NumPy's kind and size, such as `f4`. Empty for `bf16`.
std::string numpy_code(weft_dtype dtype) {
  if (dtype.code == WEFT_BFLOAT) {
    return {};
  }
  const char kind = dtype.code == WEFT_INT     ? 'i'
                    : dtype.code == WEFT_UINT  ? 'u'
                    : dtype.code == WEFT_FLOAT ? 'f'
                                               : 'b';
  return fmt::format("{}{}", kind, dtype.bits / 8);
}

/// A piece of the file that is fit to show on a terminal.
std::string excerpt(std::string_view text) {
  std::string shown(text.substr(0, 24));
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

[[noreturn]] void refuse_type(std::string_view what) {
  throw Error(fmt::format(
      "it holds {}; save an array of bools, integers or floats of at most 64 bits", what));
}

std::string_view describe_kind(std::string_view code) {
  switch (code.empty() ? '\0' : code.front()) {
    case 'c':
      return "complex numbers";
    case 'f':
      return "floats of an unusual width";
    case 'O':
      return "Python objects";
    case 'S':
    case 'U':
      return "strings";
    case 'M':
    case 'm':
      return "dates or durations";
    case 'V':
      return "raw records";
    default:
      return "elements of an unknown type";
  }
}

class HeaderParser {
 public:
  explicit HeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    expect("{");
    while (!accept("}")) {
      parse_entry();
      if (!accept(",")) {
        expect("}");
        break;
      }
    }
    skip_space();
    if (!rest_.empty()) {
      refuse("the end");
    }
    for (const char* key : {"descr", "fortran_order", "shape"}) {
      if (!keys_.contains(key)) {
        throw Error(fmt::format("its header has no '{}'", key));
      }
    }
    return header_;
  }

 private:
  void parse_entry() {
    const std::string_view key = parse_string();
    expect(":");
    if (!keys_.insert(key).second) {
      throw Error(fmt::format("its header has '{}' twice", key));
    }
    if (key == "descr") {
      parse_type();
    } else if (key == "fortran_order") {
      header_.is_column_major = accept("True");
      if (!header_.is_column_major && !accept("False")) {
        refuse("True or False");
      }
    } else if (key == "shape") {
      parse_shape();
    } else {
      throw Error(fmt::format("its header has the unknown key '{}'", excerpt(key)));
    }
  }

  void parse_type() {
    if (accept("[")) {
      refuse_type("a structured array");
    }
    const std::string_view description = parse_string();
    const bool has_order = description.find_first_of("<>|=") == 0;
    const std::string_view code = description.substr(has_order ? 1 : 0);
    header_.is_big_endian =
        description.starts_with('>') || (host_is_big_endian && !description.starts_with('<'));
    for (const runtime::NamedDtype& entry : runtime::dtypes) {
      if (!code.empty() && numpy_code(entry.dtype) == code) {
        header_.dtype = entry.dtype;
        return;
      }
    }
    refuse_type(fmt::format("{} ('{}')", describe_kind(code), excerpt(description)));
  }

  void parse_shape() {
    expect("(");
    while (!accept(")")) {
      header_.shape.push_back(parse_extent());
      if (!accept(",")) {
        expect(")");
        break;
      }
    }
  }

  int64_t parse_extent() {
    skip_space();
    int64_t extent = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), extent);
    if (error != std::errc() || extent < 0) {
      refuse("an extent from 0 to 2^63 - 1");
    }
    rest_.remove_prefix(end - rest_.data());
    accept("L");  // Python 2 wrote this after a long integer.
    return extent;
  }

  std::string_view parse_string() {
    skip_space();
    const bool is_quoted = rest_.starts_with('\'') || rest_.starts_with('"');
    const size_t end = is_quoted ? rest_.find(rest_.front(), 1) : std::string_view::npos;
    if (end == std::string_view::npos) {
      refuse("a string");
    }
    const std::string_view content = rest_.substr(1, end - 1);
    rest_.remove_prefix(end + 1);
    return content;
  }

  void skip_space() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  bool accept(std::string_view token) {
    skip_space();
    const bool found = rest_.starts_with(token);
    rest_.remove_prefix(found ? token.size() : 0);
    return found;
  }

  void expect(std::string_view token) {
    if (!accept(token)) {
      refuse(fmt::format("`{}`", token));
    }
  }

  [[noreturn]] void refuse(std::string_view expected) const {
    throw Error(fmt::format("its header is malformed: expected {} at {}", expected,
                            rest_.empty() ? "its end" : fmt::format("`{}`", excerpt(rest_))));
  }

  std::string_view rest_;
  std::set<std::string_view> keys_;
  NpyHeader header_;
};

}  // namespace

NpyHeader parse_npy_header(std::string_view text) {
  return HeaderParser(text).parse();
}

std::string format_npy_header(weft_dtype dtype, const std::vector<int64_t>& shape) {
  std::string extents;
  for (const int64_t extent : shape) {
    extents += (extents.empty() ? "" : ", ") + std::to_string(extent);
  }
  const char order = dtype.bits == 8 ? '|' : host_is_big_endian ? '>' : '<';
  return fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}", order,
                     numpy_code(dtype), extents, shape.size() == 1 ? "," : "");
}

}  // namespace weft::io
