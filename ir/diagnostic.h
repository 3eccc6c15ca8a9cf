// Source positions, and the one exception that reports a user's mistake.
#pragma once

#include <memory>
#include <stdexcept>
#include <string>

namespace weft::ir {

struct SourceFile {
  std::string name;
  std::string text;  // Empty for C++ sources, whose lines are read from disk when shown.
};

struct Location {
  std::shared_ptr<const SourceFile> file;  // Null for what the compiler made up.
  int line = 0;                            // From 1; 0 for the file as a whole.
  int column = 0;                          // From 1, in bytes.
  std::shared_ptr<const Location> caller;  // In a kernel that another calls, the place of the call.
};

/// `file:line:column`, or an empty string for an unknown position.
std::string to_string(const Location& location);

/// `file:line:column: error: message`, the source line with a caret, then `help: remedy`.
std::string render_error(const Location& location, const std::string& message,
                         const std::string& remedy = {});

/// A mistake in a program, a schedule or their data. `what()` is the rendered report.
class Error : public std::runtime_error {
 public:
  Error(const Location& location, const std::string& message, const std::string& remedy = {})
      : std::runtime_error(render_error(location, message, remedy)) {}
  /// A mistake in a kernel that is called at `call`.
  Error(const Error& error, const Location& call);
};

/// Reports a fault in the compiler itself by throwing `std::logic_error`.
[[noreturn]] void internal_error(const std::string& message);

}  // namespace weft::ir
