#include "tools/report/html.h"

namespace weft::tools {
namespace {

std::string with_prefix(double value, double base, std::string_view infix, std::string_view unit) {
  constexpr std::string_view prefixes = "KMGTPE";
  std::string prefix;
  for (size_t power = 0; value >= 999.5 && power < prefixes.size(); ++power) {
    value /= base;
    prefix = prefixes[power] + std::string(infix);
  }
  prefix += unit;
  return fmt::format("{:.3g}{}{}", value, prefix.empty() ? "" : " ", prefix);
}

}  // namespace

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (std::string_view("&<>\"'").find(letter) != std::string_view::npos) {
      result += fmt::format("&#{};", static_cast<int>(letter));
    } else if (static_cast<unsigned char>(letter) < ' ' && letter != '\n' && letter != '\t') {
      result += "&#xfffd;";
    } else {
      result += letter;
    }
  }
  return result;
}

std::string in_thousands(double value, std::string_view unit) {
  return with_prefix(value, 1000, "", unit);
}

std::string in_bytes(double bytes) {
  return with_prefix(bytes, 1024, "i", "B");
}

}  // namespace weft::tools
