// Runs a GPU kernel on the simulator.
#pragma once

#include <optional>
#include <string>

#include "dsl/executable.h"
#include "tests/fuzz/case_data.h"

namespace weft::fuzz {

/// Gives the message if the kernel refuses the case. Each `attempt` has its own order of threads,
/// and all but the first prepare apart. Throws a `Failure` for what the simulator reports.
std::optional<std::string> run_simulated(const driver::Executable& executable,
                                         const ir::Target& target, const CaseData& data,
                                         const Case& given, int attempt);

/// For a trial whose target is a real GPU. It does nothing without NVRTC.
void require_nvrtc_compiles(const driver::Compilation& compilation, const Trial& trial);

}  // namespace weft::fuzz
