// Gives a flat run of operands and operators its shape, by precedence. With this the grammar
// needs no rule for each level, and a long sum or a long `else if` takes no stack.
#pragma once

#include <vector>

#include "ir/syntax.h"

namespace weft::frontend {

class OperatorChain {
 public:
  /// `node` is an Operator that lacks only its last operand. `if c then a else` is one, too.
  void add_prefix(syntax::Node node);
  void add_operand(syntax::Expr operand);
  /// Throws `ir::Error` for a chained comparison.
  void add_binary(ir::Op op, const ir::Location& location);

  /// Assumes that the last thing added was an operand.
  syntax::Expr finish();

 private:
  void complete_innermost();

  std::vector<syntax::Node> waiting_;  // Operators that lack their last operand, outermost first.
  syntax::Expr operand_;
};

}  // namespace weft::frontend
