#include "ir/diagnostic.h"

#include <fmt/core.h>

namespace weft::ir {

std::string to_string(const Location& location) {
  if (!location.file) {
    return {};
  }
  return fmt::format("{}:{}:{}", location.file->name, location.line, location.column);
}

std::string render_error(const Location& location, const std::string& message,
                         const std::string& remedy) {
  std::string report = location.file ? to_string(location) + ": " : "";
  report += "error: " + message;
  if (!remedy.empty()) {
    report += "\nhelp: " + remedy;
  }
  return report;
}

void internal_error(const std::string& message) {
  throw std::logic_error("internal error: " + message);
}

}  // namespace weft::ir
