// The checks of a descriptor that take constant time. Each returns a status, and its message goes
// on from a subject that the caller then supplies with `name_subject`.
#pragma once

#include <cstdint>

#include <weft/sparse.h>

namespace weft::runtime {

/// The type, the rank, the shape and the description of each level.
int32_t check_format(const weft_sparse& tensor);

/// That the arrays are there and aligned, and that starts in the CPU's memory begin and end where
/// they should. It sets the `count` of every level to its number of positions.
int32_t check_arrays(weft_sparse& tensor);

/// That indices of `index_bits` can hold the extents and the counts.
int32_t check_index_width(const weft_sparse& tensor, int index_bits);

/// Puts the subject at the start of this thread's message, and returns `status`.
[[gnu::cold]] int32_t name_subject(int32_t status, const char* subject);

}  // namespace weft::runtime
