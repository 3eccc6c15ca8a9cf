// A stage that reads along one axis and writes along another turns its tiles in shared memory.
#pragma once

#include <optional>

#include "autosched/gpu/draft.h"

namespace weft::autosched::gpu {

/// The axis along which a large operand is contiguous, if the result is so along another.
std::optional<size_t> transposed_axis(const Model& model, const Task& task);

void write_transpose(Draft& draft, const Task& task);

}  // namespace weft::autosched::gpu
