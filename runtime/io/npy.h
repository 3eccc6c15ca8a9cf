// NumPy's .npy files.
#pragma once

#include <string>

#include "runtime/io/array.h"

namespace weft::io {

/// Reads versions 1 to 3, in either element order and either byte order, keeping the file's type.
/// An error reads `PATH: error: cause`.
Array read_npy(const std::string& path);

/// The contents of a file for `write_files`. NumPy has no `bf16`, so that is written as `f32`.
std::string encode_npy(const Array& array);

}  // namespace weft::io
