#include "tools/statistics.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "autosched/statistics/gather.h"
#include "runtime/io/files.h"
#include "runtime/io/tensor_file.h"
#include "tools/commands.h"
#include "tools/source.h"
#include "tools/statistics_file.h"
#include "tools/tensor_files.h"

namespace weft::tools {
namespace {

using schedule::Statistics;

const ir::Tensor* find_sparse_input(const ir::Program& program, const std::string& name) {
  const auto found = std::ranges::find(program.parameters, name, &ir::Symbol::name);
  const ir::Tensor* tensor = found != program.parameters.end() ? &program.tensor(*found) : nullptr;
  return tensor != nullptr && tensor->role == ir::Role::Input && tensor->format ? tensor : nullptr;
}

Statistics statistics_from(const ir::Tensor& tensor, const std::string& value) {
  if (io::is_tensor_file_name(value)) {
    return autosched::gather_statistics(
        *sparse_input(tensor, read_file_for(tensor, value)).descriptor());
  }
  double entries = 0;
  if (std::from_chars(value.data(), value.data() + value.size(), entries).ptr ==
      value.data() + value.size()) {
    if (!(entries >= 0 && entries <= schedule::greatest_count)) {
      throw UsageError(fmt::format("`{}` cannot have {} entries", tensor.symbol.name(), value),
                       "give a number from 0 to 2^62");
    }
    return {{entries, entries}, std::vector<Statistics::Dimension>(tensor.rank)};
  }
  Statistics saved = read_statistics_file(value);
  if (tensor.rank == 1 && saved.dimensions.size() == 2) {
    // Matrix Market holds a vector as one row or one column.
    const auto unit = std::ranges::find(saved.dimensions, 1.0, &Statistics::Dimension::extent);
    saved.dimensions.erase(unit, unit == saved.dimensions.end() ? unit : unit + 1);
    saved.blocks.clear();
  }
  if (std::cmp_not_equal(saved.dimensions.size(), tensor.rank)) {
    throw ir::Error(
        tensor.location,
        fmt::format("`{}` is declared with rank {}, but {} is about a tensor of rank {}",
                    tensor.symbol.name(), tensor.rank, value, saved.dimensions.size()));
  }
  return saved;
}

}  // namespace

void measure_statistics(const std::map<ir::Symbol, io::SparseArray>& tensors,
                        schedule::InputStatistics& statistics) {
  for (const auto& [symbol, array] : tensors) {
    if (!statistics.contains(symbol.name())) {
      statistics[symbol.name()] = autosched::gather_statistics(*array.descriptor());
    }
  }
}

bool is_sparse_input(const ir::Program& program, const std::string& name) {
  return find_sparse_input(program, name) != nullptr;
}

schedule::InputStatistics read_statistics(const ir::Program& program,
                                          const std::vector<Assignment>& estimates) {
  schedule::InputStatistics statistics;
  for (const auto& [name, value] : estimates) {
    if (const ir::Tensor* tensor = find_sparse_input(program, name)) {
      statistics[name] = statistics_from(*tensor, value);
    }
  }
  return statistics;
}

void statistics_command(const Request& request) {
  if (!io::is_tensor_file_name(request.file)) {
    throw UsageError(fmt::format("{} is not named as a tensor's file is", request.file),
                     "give a .mtx, .tns or .npy file; the first two may end in .gz");
  }
  protect_source({request.file}, request.destination);
  io::TensorFile file = io::read_tensor_file(request.file, dtype_of<double>(), 2);
  io::SparseType type{.dtype = dtype_of<double>(), .index_bits = 64};
  for (size_t d = 0; d < file.shape().size(); ++d) {
    type.format += fmt::format("{}c{}", d == 0 ? "" : " ", d);
  }
  if (file.shape().empty() || file.shape().size() > WEFT_MAX_LEVELS) {
    throw Error(fmt::format("{}: error: a sparse tensor has from 1 to {} dimensions, not {}",
                            request.file, int{WEFT_MAX_LEVELS}, file.shape().size()));
  }
  const std::string text = statistics_file_text(
      autosched::gather_statistics(*io::to_sparse(std::move(file), type).descriptor()));
  if (request.destination.empty()) {
    fmt::print("{}", text);
  } else {
    io::write_files({{request.destination, text}});
  }
}

}  // namespace weft::tools
