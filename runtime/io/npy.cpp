#include "runtime/io/npy.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <new>
#include <string_view>

#include "runtime/abi.h"
#include "runtime/io/npy_header.h"

namespace weft::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr size_t most_header_bytes = 65535;
constexpr size_t header_alignment = 64;

/// A file or a pipe. What it is asked for is allocated only once it is known to be there.
class Source {
 public:
  explicit Source(const std::string& path) : file_(std::fopen(path.c_str(), "rb")) {
    if (!file_) {
      refuse_unreadable();
    }
  }

  /// Fewer bytes only at the end.
  std::string read_up_to(size_t count) {
    constexpr size_t piece_bytes = 1 << 20;
    std::string bytes;
    while (bytes.size() < count && std::feof(file_.get()) == 0) {
      const size_t start = bytes.size();
      bytes.resize(std::min(count, start + piece_bytes));
      bytes.resize(start + read_into(bytes.data() + start, bytes.size() - start));
    }
    return bytes;
  }

  size_t read_into(void* memory, size_t count) {
    const size_t found = count == 0 ? 0 : std::fread(memory, 1, count, file_.get());
    if (std::ferror(file_.get()) != 0) {
      refuse_unreadable();
    }
    return found;
  }

  /// Known only for a regular file.
  std::optional<size_t> bytes_left() const {
    struct stat status{};
    if (fstat(fileno(file_.get()), &status) != 0 || !S_ISREG(status.st_mode)) {
      return std::nullopt;
    }
    return std::max<off_t>(status.st_size - ftello(file_.get()), 0);
  }

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  [[noreturn]] static void refuse_unreadable() {
    throw Error(fmt::format("cannot read it: {}", std::strerror(errno)));
  }

  std::unique_ptr<std::FILE, Close> file_;
};

void check_magic(std::string_view start) {
  if (start.empty()) {
    throw Error("it is empty, not a .npy file");
  }
  if (start.starts_with("PK")) {
    throw Error("it is a zip archive such as a .npz file; save each array with numpy.save");
  }
  if (start != magic) {
    throw Error("it is not a .npy file: it does not start as those of numpy.save do");
  }
}

NpyHeader read_header(Source& source) {
  const auto read_exactly = [&](size_t count) {
    std::string bytes = source.read_up_to(count);
    if (bytes.size() < count) {
      throw Error("it is truncated: it ends inside its header");
    }
    return bytes;
  };
  const auto read_number = [&](size_t width) {
    const std::string bytes = read_exactly(width);
    size_t number = 0;
    for (size_t i = 0; i < width; ++i) {
      number |= size_t{static_cast<uint8_t>(bytes[i])} << (8 * i);
    }
    return number;
  };

  check_magic(source.read_up_to(magic.size()));
  const size_t major = read_number(1);
  const size_t minor = read_number(1);
  if (major < 1 || major > 3 || minor != 0) {
    throw Error(fmt::format("it has format version {}.{}, not 1.0, 2.0 or 3.0", major, minor));
  }
  const size_t length = read_number(major == 1 ? 2 : 4);
  if (length > most_header_bytes) {
    throw Error(
        fmt::format("its header claims {} bytes, over the limit of {}", length, most_header_bytes));
  }
  NpyHeader header = parse_npy_header(read_exactly(length));
  if (header.shape.size() > runtime::max_rank) {
    throw Error(fmt::format("it has rank {}, over the limit of {}", header.shape.size(),
                            runtime::max_rank));
  }
  return header;
}

/// The elements in the file's own order.
Array read_elements(Source& source, const NpyHeader& header) {
  const std::string type = runtime::name_of(header.dtype) + bracketed(header.shape);
  const std::optional<int64_t> count = byte_count(header.dtype, header.shape);
  if (!count) {
    throw Error(fmt::format("its header claims {}, which no file can hold", type));
  }
  const auto needed = static_cast<size_t>(*count);
  const auto check_size = [&](size_t found) {
    if (found < needed) {
      throw Error(fmt::format("it is truncated: {} takes {} bytes, but only {} follow the header",
                              type, needed, found));
    }
    if (found > needed) {
      throw Error(
          fmt::format("it goes on after the {} bytes that its {} takes; "
                      "save one array in each file",
                      needed, type));
    }
  };

  const std::optional<size_t> left = source.bytes_left();
  const std::string piped = left ? std::string() : source.read_up_to(needed + 1);
  check_size(left.value_or(piped.size()));
  Array array(header.dtype, header.shape);
  if (left) {
    check_size(source.read_into(array.data(), needed));
  } else {
    std::ranges::copy(std::as_bytes(std::span(piped)), array.data());
  }
  return array;
}

void swap_bytes(Array& array) {
  const size_t width = array.dtype().bits / 8;
  for (size_t offset = 0; offset < array.bytes(); offset += width) {
    std::reverse(array.data() + offset, array.data() + offset + width);
  }
}

Array to_row_major(const Array& stored) {
  const std::vector<int64_t>& shape = stored.shape();
  std::vector<int64_t> strides(shape.size(), stored.dtype().bits / 8);
  for (size_t dimension = 1; dimension < shape.size(); ++dimension) {
    strides[dimension] = strides[dimension - 1] * shape[dimension - 1];
  }
  Array result(stored.dtype(), shape);
  std::vector<int64_t> indices(shape.size());
  int64_t from = 0;
  for (size_t to = 0; to < result.bytes(); to += strides[0]) {
    std::memcpy(result.data() + to, stored.data() + from, strides[0]);
    for (size_t dimension = shape.size(); dimension-- > 0;) {
      from += strides[dimension];
      if (++indices[dimension] < shape[dimension]) {
        break;
      }
      from -= strides[dimension] * shape[dimension];
      indices[dimension] = 0;
    }
  }
  return result;
}

Array read_array(Source source) {
  const NpyHeader header = read_header(source);
  Array array = read_elements(source, header);
  if (header.is_big_endian != (std::endian::native == std::endian::big)) {
    swap_bytes(array);
  }
  if (header.is_column_major && header.shape.size() > 1 && array.size() > 0) {
    return to_row_major(array);
  }
  return array;
}

}  // namespace

Array read_npy(const std::string& path) {
  try {
    return read_array(Source(path));
  } catch (const Error& error) {
    throw Error(fmt::format("{}: error: {}", path, error.what()), error.status());
  } catch (const std::bad_alloc&) {
    throw Error(fmt::format("{}: error: it does not fit in memory", path), WEFT_OUT_OF_MEMORY);
  }
}

std::string encode_npy(const Array& array) {
  if (array.dtype() == dtype_of<BFloat16>()) {
    return encode_npy(convert(array, dtype_of<float>()));
  }
  std::string header = format_npy_header(array.dtype(), array.shape());
  const size_t unpadded = magic.size() + 4 + header.size() + 1;
  header.append((header_alignment - unpadded % header_alignment) % header_alignment, ' ');
  header += '\n';

  std::string file(magic);
  file += {'\1', '\0', static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  file += header;
  file.append(reinterpret_cast<const char*>(array.data()), array.bytes());
  return file;
}

}  // namespace weft::io
