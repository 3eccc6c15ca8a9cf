// Temporaries of which each step reads more than the last, as attention's scores over a cache.
#pragma once

#include <set>
#include <string>

#include "autosched/model/model.h"

namespace weft::autosched {

/// A member covers its whole range at every step. These chains place the ones that grow where they
/// already run, so that each covers only what its step reads. The model's members are nested.
schedule::Schedule trim_growing_members(const Model& model, const std::set<std::string>& named);

}  // namespace weft::autosched
