// Markup that cannot be made from text by accident.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <type_traits>

namespace weft::tools {

struct Html {
  std::string markup;

  Html& operator+=(const Html& more) {
    markup += more.markup;
    return *this;
  }
};

/// Fit for an element's content and for a quoted attribute.
std::string escaped(std::string_view text);

/// As `fmt::format`, but every argument that is neither a number nor `Html` is escaped.
template <typename... Arguments>
Html html(const char* pattern, const Arguments&... arguments) {
  const auto safe = []<typename Argument>(const Argument& argument) {
    if constexpr (std::is_same_v<Argument, Html>) {
      return std::string_view(argument.markup);
    } else if constexpr (std::is_arithmetic_v<Argument>) {
      return argument;
    } else {
      return escaped(argument);
    }
  };
  static_cast<void>(safe);  // A pattern may have no arguments.
  return {fmt::format(fmt::runtime(pattern), safe(arguments)...)};
}

/// Three digits and a prefix, such as `2.15 G`, and then `unit`.
std::string in_thousands(double value, std::string_view unit = "");

/// Such as `4 MiB`.
std::string in_bytes(double bytes);

}  // namespace weft::tools
