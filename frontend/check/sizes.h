// Which dimension of which input gives each size.
#pragma once

#include <vector>

#include "ir/program.h"

namespace weft::frontend {

/// Bindings for `sizes` from the shapes of the program's inputs, the `const` ones first. Throws
/// for a size that no dimension is linear in.
std::vector<ir::SizeBinding> bind_sizes(const ir::Program& program,
                                        const std::vector<ir::Symbol>& sizes);

/// The same for just those that can be bound.
std::vector<ir::SizeBinding> find_size_bindings(const ir::Program& program,
                                                const std::vector<ir::Symbol>& sizes);

}  // namespace weft::frontend
