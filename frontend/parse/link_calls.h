// Finds the kernel that each call names.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include <set>
#include "ir/syntax.h"

namespace weft::frontend {

using KernelsByName = std::map<std::string, std::shared_ptr<const syntax::Kernel>>;

/// The names that statements of `kernels` may be calls of.
std::set<std::string> applied_names(const std::vector<syntax::Kernel>& kernels);

/// Gives each call in `kernels` its callee, which is one of them or of `imported`. A definition
/// whose whole value applies a kernel becomes a call. Returns `kernels` as other files may call
/// them. Throws `ir::Error` for an unknown kernel and for recursion.
KernelsByName link_calls(std::vector<syntax::Kernel>& kernels, const KernelsByName& imported);

}  // namespace weft::frontend
