// The directives. Each changes its stage and refuses what is wrong in itself; what depends on the
// rest of the schedule is left to `legality.h` and `placement.h`.
#pragma once

#include "schedule/call.h"

namespace weft::schedule {

/// Checks the name of a directive and the number of its arguments, or throws an `ir::Error`.
Call call_of(Pipeline& pipeline, Stage& stage, const Directive& directive,
             const ElementChecker& check_element);

/// The same for a directive that is read before there are any stages.
class FreeCall {
  Pipeline no_pipeline_;
  Stage no_stage_;
  ElementChecker no_checker_;

 public:
  explicit FreeCall(const Directive& directive)
      : call(call_of(no_pipeline_, no_stage_, directive, no_checker_)) {}

  const Call call;
};

/// Applies one directive other than `reduction` and `update`, or throws an `ir::Error`.
void apply_directive(Pipeline& pipeline, Stage& stage, const Directive& directive,
                     const ElementChecker& check_element);

/// The sparse input whose statistics an `estimate` directive states, or null.
const ir::Tensor* estimated_tensor(const ir::Program& program, const Directive& directive);

// Loops.

/// Any extent is valid. `guard` costs a second copy of the tile's code. `shift` and `round_up`
/// compute some points twice, so they are for the left-hand indices of a definition.
void split(const Call& call);
void tile(const Call& call);
/// The loops are adjacent and serial, both reduce or neither does, and their extents depend on no
/// index. Each iteration of the fused loop pays for a division.
void fuse(const Call& call);
/// A loop may go outside one that its bounds use, unless they come from data; it then runs over
/// the widest range, and the inner loop is narrowed.
void reorder(const Call& call);
void reverse(const Call& call);

/// Both loops are serial, and neither reduces. The skewed loop is longer, and its bounds move.
void skew(const Call& call);
void wavefront(const Call& call);
/// One loop of a stage, with a constant bound. The lanes run in step, so it acts as the innermost
/// loop. On a reduction loop each lane keeps a partial result.
void vectorize(const Call& call);
/// The loop needs a constant bound, and the code grows by that factor.
void unroll(const Call& call);
/// On a reduction loop it needs `atomic`. A loop that is too short to gain stays on one thread.
void parallel(const Call& call);

// Sparse loops.

/// Like `split`, but each outer iteration takes a range with about `n` stored entries: those of the
/// level that the loop walks, or of the rows that it runs over. It balances threads.
void split_pos(const Call& call);
void bundle(const Call& call);
/// `fingers` suits operands of like length, `gallop` a short one against a long one, and `lookup`
/// an operand that many iterations of an outer loop share. Any is valid on any loop.
void merge(const Call& call);
/// The stage reads a sparse input from a copy in another format, which holds just the same entries.
/// It costs the copy, in the prepare step if the input is `const`.
void convert(const Call& call);

// Rewrites.

/// Makes a reduction loop an ordinary index of a new stage, which reduces over the other loops;
/// this stage then combines the partial results. It costs their storage.
void rfactor(const Call& call);

}  // namespace weft::schedule
