// How commands use the tuning database.
#pragma once

#include <optional>
#include <vector>

#include "dsl/tuned.h"
#include "tools/source.h"

namespace weft::tools {

/// Nothing if the request is to use none.
std::optional<autosched::TuningDatabase> open_database(const Request& request,
                                                       const KernelSource& source,
                                                       const ir::Target& target);

/// The entries that may serve `program`. Says on standard error which they are.
std::vector<autosched::TunedSchedule> find_tuned(const Request& request, const KernelSource& source,
                                                 const ir::Program& program,
                                                 const driver::Options& options);

}  // namespace weft::tools
