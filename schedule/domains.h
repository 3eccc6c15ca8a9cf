// Where the needed elements of each tensor lie. A kernel has passed its range checks by the time
// it computes, so a point at which a definition would certainly read out of range is not needed.
#pragma once

#include "schedule/stage.h"

namespace weft::schedule {

/// Fills in `Pipeline::domains`. The stages are not yet in index form, nor their reductions owned.
void infer_domains(Pipeline& pipeline);

/// The range of `index` outside which one of `accesses`, in index form, leaves its tensor's domain.
ir::Interval implied_range(const Pipeline& pipeline, const std::vector<ir::Expr>& accesses,
                           const ir::Symbol& index);

/// Narrows the ranges that come from data, such as `p in offsets[b]..offsets[b + 1]`, to what the
/// reduction can read, so that a row that nobody needs cannot run away. Takes index form.
void narrow_data_ranges(const Pipeline& pipeline, Stage& stage);

/// Replaces `m // M` by 0 and `m % M` by `m`, where the domain keeps `m` under `M`. A formula for
/// several groups then costs nothing when there is one. The stage is in index form.
void drop_idle_divisions(const Pipeline& pipeline, Stage& stage);

}  // namespace weft::schedule
