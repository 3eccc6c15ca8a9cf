// Cycles among the tensors of a kernel that cannot be recurrences.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/components.h"
#include "ir/syntax.h"

namespace weft::frontend {

/// The nodes of a shortest way from `start` back to it, beginning with `start`. There is one.
std::vector<size_t> shortest_cycle(const ir::Graph& graph, size_t start);

/// Such as "a -> b -> a". The middle of a long one is left out.
std::string describe_cycle(const std::vector<size_t>& cycle,
                           const std::function<std::string(size_t)>& name_of);

/// Throws for a cycle of undeclared temporaries, which would have neither types nor extents.
void refuse_undeclared_cycles(const syntax::Kernel& kernel);

}  // namespace weft::frontend
