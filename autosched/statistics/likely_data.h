// What to plan for, from all that the caller and the schedule say of the inputs.
#pragma once

#include <optional>

#include "autosched/base/request.h"
#include "autosched/statistics/spread.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// `request` with complete statistics for every sparse input and, if there is one, with an estimate
/// for every size. The request's own come first, then the `estimate` directives of `written`. With
/// neither, a sparse tensor is a large one with a few entries to a row.
Request with_likely_data(Request request, const schedule::Schedule& written);

/// Nothing unless `tensor` is a sparse input.
std::optional<SparseTensor> sparse_input(const Request& request, const Sizes& sizes,
                                         const ir::Tensor& tensor);

}  // namespace weft::autosched
