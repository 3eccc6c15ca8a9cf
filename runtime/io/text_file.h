// The whole of a text file, and errors that point into it.
#pragma once

#include <string>
#include <string_view>

#include <weft/view.h>

#include "runtime/sparse/buffer.h"

namespace weft::io {

/// Its message already starts with the file's name.
class LocatedError : public Error {
 public:
  using Error::Error;
};

class TextFile {
 public:
  /// Uncompresses gzip, drops a byte order mark, and turns UTF-16 into bytes.
  explicit TextFile(std::string path);

  /// Every line ends with a line feed, the last one too. A carriage return may come before it.
  std::string_view text() const { return text_; }

  /// Throws `PATH:LINE:COLUMN: error: cause`, followed by the line and a caret, for the start of
  /// `place`, which is a part of the text.
  [[noreturn]] void refuse(std::string_view place, const std::string& cause) const;

 private:
  std::string path_;
  runtime::Buffer buffer_{runtime::Use::Text};
  std::string_view text_;
};

/// A word from a file as a message shows it: in backticks, printable, and not too long.
std::string quoted(std::string_view word);

std::string gzip(std::string_view text);

}  // namespace weft::io
