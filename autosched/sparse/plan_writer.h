// Spells a physical plan as directives.
#pragma once

#include "autosched/sparse/structure.h"

namespace weft::autosched {

/// The chains of `written`, and those of the plan. A stage that the plan finishes loses its
/// `auto()`, and one that it leaves to a later scheduler gets one. On a GPU that is every stage.
schedule::Schedule write_plan(const Model& model, const Draft& draft, const Structure& structure,
                              const schedule::Schedule& written, bool is_bold);

}  // namespace weft::autosched
