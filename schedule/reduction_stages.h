// Where a reduction's loops live: in a stage of its own, among the loops of the statement that
// holds it, or nowhere, in which case it is a plain loop at the point of use.
#pragma once

#include <set>

#include "schedule/stage.h"

namespace weft::schedule {

/// Makes each numbered reduction of `stage` a function, `stage.reduction(n)`, that owns it.
void detach_reductions(Pipeline& pipeline, Stage& stage, const std::set<size_t>& numbers);

/// Gives `stage` the loops of `reduction`, which is one of its expressions. A definition owns it,
/// under the conditions that lead to it. An update takes its indices if it is the whole value and
/// combines as the update does. Not for index form.
void adopt_reduction(Stage& stage, const ir::Expr& reduction);

/// Undoes `adopt_reduction` for a definition in index form whose loops are untouched.
void release_reduction(Stage& stage);

/// The operation that a reducer applies, or none for those that give a position.
std::optional<ir::Op> combining_op(ir::Reducer reducer);
/// The one operation that combines the partial results of a stage, if there is one.
std::optional<ir::Op> combining_op(const Stage& stage);

/// Whether the stage's reduction is the one that `online_softmax` makes.
bool is_online_softmax(const Stage& stage);

/// The result of combining nothing.
ir::Expr identity_of(ir::Op combine, ir::Type type);

/// The same, but -0.0 for a float sum, since adding that changes no value at all.
ir::Expr exact_identity_of(ir::Op combine, ir::Type type);

/// Whether a reduction has a few small terms, as the window of a stencil does. Where it is not
/// among a stage's loops, they are written out.
bool is_short(const ir::Reduction& reduction);

}  // namespace weft::schedule
