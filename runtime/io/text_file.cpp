#include "runtime/io/text_file.h"

#include <fmt/core.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <new>
#include <span>
#include <utility>

namespace weft::io {
namespace {

constexpr int64_t most_bytes_at_once = int64_t{1} << 30;  // zlib counts in `int`.

void require_no_error(gzFile file) {
  int code = Z_OK;
  gzerror(file, &code);
  if (code == Z_ERRNO) {
    throw Error(fmt::format("cannot read it: {}", std::strerror(errno)));
  }
  if (code == Z_MEM_ERROR) {
    throw std::bad_alloc();
  }
  if (code != Z_OK) {
    throw Error(code == Z_BUF_ERROR ? "it is truncated: its compressed data ends too soon"
                                    : "its compressed data is damaged");
  }
}

/// Leaves room for one more byte. zlib passes on a file that is not compressed as it is.
std::span<char> read_all(const std::string& path, runtime::Buffer& buffer) {
  const std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) {
    throw Error(fmt::format("cannot read it: {}", std::strerror(errno)));
  }
  gzbuffer(file.get(), 1 << 16);
  for (int64_t size = 0;;) {
    if (size == buffer.bytes() && !buffer.reserve(std::max<int64_t>(2 * size, 1 << 14), 1)) {
      throw std::bad_alloc();
    }
    const int64_t wanted = std::min(buffer.bytes() - size, most_bytes_at_once);
    const int found = gzread(file.get(), buffer.data() + size, static_cast<unsigned>(wanted));
    require_no_error(file.get());
    size += found;
    if (found < wanted) {
      return {buffer.data(), static_cast<size_t>(size)};
    }
  }
}

/// Only comments may hold more than ASCII, so other characters need not survive.
std::span<char> without_byte_order_mark(std::span<char> bytes) {
  const std::string_view text(bytes.data(), bytes.size());
  if (text.starts_with("\xef\xbb\xbf")) {
    return bytes.subspan(3);
  }
  if (!text.starts_with("\xff\xfe") && !text.starts_with("\xfe\xff")) {
    return bytes;
  }
  const size_t low = text[0] == '\xff' ? 0 : 1;
  size_t size = 0;
  for (size_t unit = 2; unit + 1 < bytes.size(); unit += 2) {
    bytes[size++] = bytes[unit + 1 - low] == 0 ? bytes[unit + low] : '?';
  }
  return bytes.first(size);
}

std::string printable(std::string_view text) {
  std::string shown(text);
  std::ranges::replace_if(shown, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  std::ranges::replace_if(shown, [](char c) { return c < ' ' || c > '~'; }, '?');
  return shown;
}

}  // namespace

TextFile::TextFile(std::string path) : path_(std::move(path)) {
  std::span<char> bytes = without_byte_order_mark(read_all(path_, buffer_));
  if (!bytes.empty() && bytes.back() == '\x1a') {  // How DOS marks the end.
    bytes = bytes.first(bytes.size() - 1);
  }
  if (std::memchr(bytes.data(), '\n', bytes.size()) == nullptr) {
    std::ranges::replace(bytes, '\r', '\n');
  }
  if (bytes.empty() || bytes.back() != '\n') {
    bytes = {bytes.data(), bytes.size() + 1};
    bytes.back() = '\n';
  }
  text_ = {bytes.data(), bytes.size()};
}

void TextFile::refuse(std::string_view place, const std::string& cause) const {
  constexpr size_t most_shown = 200;
  const std::string_view before(text_.begin(), place.begin());
  const size_t start = before.rfind('\n') + 1;
  const size_t column = before.size() - start;
  const std::string_view line = text_.substr(start, text_.find('\n', start) - start);
  std::string message = fmt::format("{}:{}:{}: error: {}", path_,
                                    std::ranges::count(before, '\n') + 1, column + 1, cause);
  if (!line.empty() && line.size() <= most_shown) {
    message += fmt::format("\n  {}\n  {}^", printable(line), std::string(column, ' '));
  }
  throw LocatedError(message);
}

std::string quoted(std::string_view word) {
  constexpr size_t most_shown = 40;
  return fmt::format("`{}{}`", printable(word.substr(0, most_shown)),
                     word.size() > most_shown ? "..." : "");
}

std::string gzip(std::string_view text) {
  constexpr int window_with_gzip_header = 15 + 16;
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, window_with_gzip_header, 8,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, int (*)(z_stream*)> ender(&stream, deflateEnd);
  std::string compressed;
  std::string piece(size_t{1} << 16, '\0');
  for (int status = Z_OK; status != Z_STREAM_END;) {
    const size_t offered = std::min<size_t>(text.size(), most_bytes_at_once);
    stream.next_in = reinterpret_cast<const Bytef*>(text.data());
    stream.avail_in = static_cast<uInt>(offered);
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = static_cast<uInt>(piece.size());
    status = deflate(&stream, offered == text.size() ? Z_FINISH : Z_NO_FLUSH);
    text.remove_prefix(offered - stream.avail_in);
    compressed.append(piece, 0, piece.size() - stream.avail_out);
  }
  return compressed;
}

}  // namespace weft::io
