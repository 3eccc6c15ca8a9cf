// How commands use the tuning database.
#pragma once

#include <optional>
#include <vector>

#include "autosched/tune/database.h"
#include "dsl/compile.h"
#include "tools/source.h"

namespace weft::tools {

/// Nothing if the request is to use none.
std::optional<autosched::TuningDatabase> open_database(const Request& request,
                                                       const KernelSource& source,
                                                       const ir::Target& target);

/// Of the sizes and the scalars that shapes depend on, those that are fixed or have an estimate.
autosched::SizeValues known_sizes(const ir::Program& program,
                                  const std::map<std::string, int64_t>& estimates);

/// The entries that may serve `program`. Says on standard error which they are.
std::vector<autosched::TunedSchedule> find_tuned(const Request& request, const KernelSource& source,
                                                 const ir::Program& program,
                                                 const driver::Options& options);

/// Where sizes are open, each entry becomes a specialization for its range, ahead of the model's
/// schedule. One that the compiler refuses is reported and skipped.
driver::Compilation compile_tuned(const ir::Program& program, const schedule::Schedule& written,
                                  const driver::Options& options,
                                  const std::vector<autosched::TunedSchedule>& tuned);

}  // namespace weft::tools
