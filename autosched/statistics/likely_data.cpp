#include "autosched/statistics/likely_data.h"

#include <algorithm>
#include <utility>

#include "autosched/model/model.h"
#include "ir/limits.h"
#include "ir/traverse.h"
#include "schedule/conversions.h"
#include "schedule/directives.h"

namespace weft::autosched {
namespace {

using namespace ir;

constexpr int64_t guessed_sparse_extent = 1 << 17;
/// Nothing else pays for a size of which only lists of coordinates are kept, so no plan should.
constexpr int64_t guessed_listed_extent = 1 << 30;
/// Such as the number of features that go with each row of a sparse matrix.
constexpr int64_t guessed_dense_extent = 64;
constexpr double guessed_entries_per_row = 16;
constexpr double guessed_most_rows = 1 << 20;
constexpr double guessed_vector_density = 1.0 / 64;

bool is_sparse_input(const Tensor& tensor) {
  return tensor.role == Role::Input && tensor.format;
}

void add_stated(Request& request, const schedule::Schedule& written) {
  for (const schedule::Chain& chain : written.chains) {
    for (const schedule::Directive& directive : chain.directives) {
      if (const Tensor* tensor = schedule::estimated_tensor(request.program, directive)) {
        const schedule::FreeCall free(directive);
        request.statistics.emplace(tensor->symbol.name(), stated_statistics(free.call, *tensor));
      }
    }
  }
}

/// Whether each parameter that has this size lists its rows, as DCSR and COO do.
bool is_only_listed(const Program& program, const Symbol& size) {
  return std::ranges::all_of(program.parameters, [&](const Symbol& parameter) {
    const Tensor& tensor = program.tensor(parameter);
    return (tensor.format && schedule::is_walked(tensor.format->levels.front())) ||
           std::ranges::none_of(tensor.shape,
                                [&](const Expr& extent) { return uses(extent, size); });
  });
}

/// Sizes come from the shapes that statistics were taken at, or are guessed.
void add_sizes(Request& request, const std::vector<const Tensor*>& inputs) {
  for (const Tensor* tensor : inputs) {
    const auto known = request.statistics.find(tensor->symbol.name());
    for (size_t d = 0; known != request.statistics.end() && d < tensor->shape.size() &&
                       d < known->second.dimensions.size();
         ++d) {
      const double extent = std::min(known->second.dimensions[d].extent, double{max_extent});
      if (extent > 0 && tensor->shape[d].op() == Op::Var) {
        request.estimates.emplace(tensor->shape[d].symbol().name(), static_cast<int64_t>(extent));
      }
    }
  }
  for (const SizeBinding& binding : request.program.sizes) {
    const bool is_sparse = std::ranges::any_of(inputs, [&](const Tensor* tensor) {
      return std::ranges::any_of(tensor->shape,
                                 [&](const Expr& e) { return uses(e, binding.size); });
    });
    const bool is_alone = request.program.tensor(binding.tensor).rank == 1;
    if (is_sparse || !is_alone) {
      const int64_t sparse_extent = is_only_listed(request.program, binding.size)
                                        ? guessed_listed_extent
                                        : guessed_sparse_extent;
      request.estimates.emplace(binding.size.name(),
                                is_sparse ? sparse_extent : guessed_dense_extent);
    }
  }
}

}  // namespace

Request with_likely_data(Request request, const schedule::Schedule& written) {
  std::vector<const Tensor*> inputs;
  for (const Symbol& parameter : request.program.parameters) {
    if (is_sparse_input(request.program.tensor(parameter))) {
      inputs.push_back(&request.program.tensor(parameter));
    }
  }
  if (inputs.empty()) {
    return request;
  }
  add_stated(request, written);
  request.estimates = assumptions_of(request, written).likely;
  add_sizes(request, inputs);
  const Sizes sizes(request.program, {request.estimates});
  for (const Tensor* tensor : inputs) {
    Statistics complete = sparse_input(request, sizes, *tensor)->statistics;
    request.statistics[tensor->symbol.name()] = std::move(complete);
  }
  return request;
}

std::optional<SparseTensor> sparse_input(const Request& request, const Sizes& sizes,
                                         const Tensor& tensor) {
  if (!is_sparse_input(tensor)) {
    return std::nullopt;
  }
  std::vector<double> shape;
  for (const Expr& extent : tensor.shape) {
    shape.push_back(static_cast<double>(sizes.likely(extent)));
  }
  const auto known = request.statistics.find(tensor.symbol.name());
  if (known != request.statistics.end()) {
    const bool is_complete =
        std::ranges::equal(known->second.dimensions, shape, {}, &Statistics::Dimension::extent) &&
        std::ranges::all_of(known->second.dimensions, [](const auto& one) {
          return one.skew > 0 && one.fibers > 0 && one.slices.likely > 0;
        });
    return SparseTensor{is_complete ? known->second : completed(known->second, shape), tensor.fill};
  }
  const double entries = std::min<double>(std::ranges::max(shape), guessed_most_rows) *
                         (shape.size() == 1 ? guessed_vector_density : guessed_entries_per_row);
  // However long a dimension is, the entries gather in a modest number of its slices.
  Statistics guessed{{entries, entries}};
  for (const double extent : shape) {
    const double slices = extent > guessed_most_rows ? guessed_most_rows : 0;
    guessed.dimensions.push_back({.slices = {slices, slices}});
  }
  return SparseTensor{schedule::completed(guessed, shape), tensor.fill};
}

}  // namespace weft::autosched
