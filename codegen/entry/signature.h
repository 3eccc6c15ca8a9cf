// How a kernel's parameters are divided among its C functions, and how they are passed.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ir/program.h"

namespace weft::codegen {

/// What an entry point does: the work on `const` inputs, the rest, or both.
enum class Step : uint8_t { Prepare, Run, Both };

/// The parameters that the caller passes to `step`, in the signature's order.
std::vector<const ir::Tensor*> parameters_of(const ir::Program& program, Step step);

bool has_const_inputs(const ir::Program& program);

bool has_sparse_parameters(const ir::Program& program);

/// The type in which C passes a scalar. It has no 16-bit floats, so those are passed as `f32`.
ir::Scalar passed_type(const ir::Tensor& scalar);

/// How a run-time message about something at `location` starts.
std::string error_prefix(const ir::Location& location);

}  // namespace weft::codegen
