// Gives every open stage its place and its loops, once the set of stages is final.
#pragma once

#include <vector>

#include "autosched/dense/freedom.h"
#include "autosched/gpu/draft.h"
#include "autosched/gpu/variants.h"
#include "autosched/poly/member_loops.h"

namespace weft::autosched::gpu {

/// `steps` are those of the members of recurrences. Gives the stages in the order of the pipeline.
std::vector<Outcome> write_kernels(Draft& draft, const Written& written, const Freedoms& freedoms,
                                   const std::vector<MemberStep>& steps);

}  // namespace weft::autosched::gpu
