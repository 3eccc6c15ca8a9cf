// FROSTT's .tns files, which are entries and nothing else.
#pragma once

#include <string>

#include "runtime/io/entries.h"
#include "runtime/io/text_file.h"

namespace weft::io {

/// The shape is the largest indices. A file with no entries has the rank that is wanted.
Entries read_frostt(const TextFile& file, weft_dtype dtype, int wanted_rank);

std::string encode_frostt(const Entries& entries);

/// Zeros are left out, but for the last element, which keeps the shape.
std::string encode_frostt(const Array& array);

}  // namespace weft::io
