// Runs a GPU kernel, on the simulator or on a device.
#pragma once

#include <optional>
#include <string>

#include "dsl/executable.h"
#include "tests/fuzz/case_data.h"

namespace weft::fuzz {

/// Gives the message if the kernel refuses the case. Each `attempt` has its own order of simulated
/// threads, and all but the first prepare apart. Throws a `Failure` for a fault on the device.
std::optional<std::string> run_on_gpu(const driver::Executable& executable,
                                      const ir::Target& target, const CaseData& data,
                                      const Case& given, int attempt);

/// For a trial that names a real GPU but is simulated. It does nothing without NVRTC.
void require_nvrtc_compiles(const driver::Compilation& compilation, const Trial& trial);

}  // namespace weft::fuzz
