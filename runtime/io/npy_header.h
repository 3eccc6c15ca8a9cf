// The Python dictionary at the start of a .npy file.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <weft/runtime.h>

namespace weft::io {

struct NpyHeader {
  weft_dtype dtype{};
  bool is_big_endian = false;
  bool is_column_major = false;
  std::vector<int64_t> shape;
};

/// Throws `weft::Error` with the cause, for a malformed header or a type that Weft does not have.
NpyHeader parse_npy_header(std::string_view text);

/// The dictionary for a row-major array in this machine's byte order, without padding.
std::string format_npy_header(weft_dtype dtype, const std::vector<int64_t>& shape);

}  // namespace weft::io
