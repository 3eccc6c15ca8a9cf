// Checks that an error names the line of the test that made the mistake.
#pragma once

#include <gmock/gmock.h>
#include <weft/weft.h>

#include <functional>
#include <source_location>

namespace weft {

inline std::string error_of(const std::function<void()>& mistake) {
  try {
    mistake();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

/// An error about the line that is `lines_up` above the caller's.
inline testing::Matcher<std::string> error_at(
    int lines_up, const std::string& message,
    std::source_location where = std::source_location::current()) {
  const std::string line = std::to_string(where.line() - lines_up);
  return testing::AllOf(testing::StartsWith(where.file_name() + (":" + line + ":")),
                        testing::HasSubstr(message));
}

}  // namespace weft
