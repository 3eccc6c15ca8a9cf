// Matrix Market files.
#pragma once

#include <string>
#include <variant>

#include "runtime/io/entries.h"
#include "runtime/io/text_file.h"

namespace weft::io {

/// Gives the whole of a symmetric matrix, and reads values in the widest type of `dtype`'s kind.
std::variant<Array, Entries> read_matrix_market(const TextFile& file, weft_dtype dtype);

/// These take a rank of up to 2, and write a vector as a column, which every reader knows.
std::string encode_matrix_market(const Array& array);
std::string encode_matrix_market(Entries entries);

/// Adds dimensions of extent 1, or leaves them out, between the ranks 0, 1 and 2. If that does not
/// give `rank`, nothing changes.
void fit_rank(Array& array, size_t rank);
void fit_rank(Entries& entries, size_t rank);

}  // namespace weft::io
