// Compiles a kernel with the schedules that tuning has found for it.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "autosched/tune/database.h"
#include "dsl/compile.h"

namespace weft::driver {

/// The database that the environment names. Nothing if it is turned off.
std::optional<std::filesystem::path> user_tuning_folder();

/// Of the sizes and the scalars that shapes depend on, those that are fixed or have an estimate.
autosched::SizeValues known_sizes(const ir::Program& program,
                                  const std::map<std::string, int64_t>& estimates);

/// What the entries add to the text of a `code_key`.
std::string text_for_key(const std::vector<autosched::TunedSchedule>& tuned);

/// Where sizes are open, each entry becomes a specialization for its range, ahead of the model's
/// schedule. One that the compiler refuses is reported and skipped.
Compilation compile_tuned(const ir::Program& program, const schedule::Schedule& written,
                          const Options& options,
                          const std::vector<autosched::TunedSchedule>& tuned);

}  // namespace weft::driver
