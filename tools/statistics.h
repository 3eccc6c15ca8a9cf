// The statistics of a command's sparse inputs: measured, saved in a file, or given as a number.
#pragma once

#include <string>
#include <vector>

#include <map>
#include "ir/program.h"
#include "runtime/io/sparse_array.h"
#include "schedule/statistics.h"
#include "tools/request.h"

namespace weft::tools {

/// Adds those of the tensors that `statistics` lacks.
void measure_statistics(const std::map<ir::Symbol, io::SparseArray>& tensors,
                        schedule::InputStatistics& statistics);

/// Whether `--estimate NAME=...` is about a sparse input.
bool is_sparse_input(const ir::Program& program, const std::string& name);

/// Those of the assignments of `--estimate` that are. A value is a number of entries, a tensor's
/// file, or a file that `weft statistics` wrote.
schedule::InputStatistics read_statistics(const ir::Program& program,
                                          const std::vector<Assignment>& estimates);

}  // namespace weft::tools
