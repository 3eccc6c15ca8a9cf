// What the entries that sparse inputs do not store do to the operations that they meet.
#pragma once

#include "ir/interpreter/evaluator.h"

namespace weft::ir::interpreter {

/// Sets what is known of `term`, whose operands and source are resolved, before it is evaluated.
void classify(Term& term);

/// Evaluates an operation, other than an access or a reduction, that reads sparse inputs:
/// - it is absent if all its operands are, constants apart;
/// - an absent zero decides a product, and an absent infinity a sum, unless the other side would
/// too;
/// - `if` is absent where the side that it takes is.
Element operate_on_sparse(Term& term);

}  // namespace weft::ir::interpreter
