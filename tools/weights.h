// `--weights`: inputs that come from a safetensors file, by their names.
#pragma once

#include <set>
#include <string>

#include "tools/tensor_files.h"

namespace weft::tools {

/// The inputs of `program`, other than those `given`, that the file has. The input `fc_weight` is
/// the file's `fc_weight` or `fc.weight`. Refuses a file that has none of the inputs.
TensorFiles read_weights(const ir::Program& program, const std::string& path,
                         const std::set<ir::Symbol>& given);

}  // namespace weft::tools
