// The file that `weft statistics` writes, and that a person may edit: see
// docs/sparse-autoscheduler.md.
#pragma once

#include <string>

#include "schedule/statistics.h"

namespace weft::tools {

std::string statistics_file_text(const schedule::Statistics& statistics);

/// Throws an error that points into the file.
schedule::Statistics read_statistics_file(const std::string& path);

}  // namespace weft::tools
