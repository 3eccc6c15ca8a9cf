#include "frontend/parse/operator_chain.h"

#include "ir/lexicon.h"

namespace weft::frontend {

void OperatorChain::add_prefix(syntax::Node node) {
  waiting_.push_back(std::move(node));
}

void OperatorChain::add_operand(syntax::Expr operand) {
  operand_ = std::move(operand);
}

void OperatorChain::add_binary(ir::Op op, const ir::Location& location) {
  while (!waiting_.empty() && syntax::precedence(waiting_.back().op) >= syntax::precedence(op)) {
    if (ir::is_comparison(op) && ir::is_comparison(waiting_.back().op)) {
      throw ir::Error(location, "comparisons do not chain", "write `a < b and b < c`");
    }
    complete_innermost();
  }
  waiting_.push_back(
      {.kind = syntax::Kind::Operator, .location = location, .args = {operand_}, .op = op});
}

syntax::Expr OperatorChain::finish() {
  while (!waiting_.empty()) {
    complete_innermost();
  }
  return operand_;
}

void OperatorChain::complete_innermost() {
  waiting_.back().args.push_back(operand_);
  operand_ = syntax::make(std::move(waiting_.back()));
  waiting_.pop_back();
}

}  // namespace weft::frontend
