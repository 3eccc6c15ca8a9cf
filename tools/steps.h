// The part of `weft explain` that is about the plan: the entries of each step, and the other plans.
#pragma once

#include <string>

#include "dsl/compile.h"
#include "tools/arguments.h"

namespace weft::tools {

/// Empty for a kernel with no sparse tensor. If `arguments` has every sparse input, this runs a
/// kernel that counts the actual entries. `written` is the program before it was compiled.
std::string describe_steps(const ir::Program& written, const driver::Compilation& compilation,
                           const driver::Options& options, Arguments arguments);

/// Empty if the logical planner had nothing to weigh.
std::string describe_plans(const driver::Compilation& compilation);

}  // namespace weft::tools
