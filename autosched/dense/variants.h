// The ranges of unknown sizes that deserve a schedule of their own.
#pragma once

#include <string>
#include <vector>

#include "autosched/dense/completion.h"
#include "autosched/dense/decision.h"
#include "autosched/model/model.h"

namespace weft::autosched {

/// A few, in the order in which to test them. They come from the loops that take the most time
/// under `usual`, which `decisions` were made for.
std::vector<Variant> propose_variants(const Model& model, const Assumptions& usual,
                                      const Decisions& decisions);

/// For a recurrence whose steps are products: one sequence, or many side by side.
std::vector<Variant> variants_by_batch(const Model& model, const Assumptions& usual,
                                       const std::string& size);

}  // namespace weft::autosched
