#include "frontend/graph/copies.h"

#include <algorithm>
#include <utility>

#include "frontend/check/effects.h"
#include "frontend/graph/fold_constants.h"
#include "ir/traverse.h"

namespace weft::frontend {

using namespace ir;

Copies::Copies(const Program& program, const Shapes& shapes, std::set<Symbol> named,
               const std::set<Symbol>& special, bool folds)
    : program_(program),
      shapes_(shapes),
      staying_(std::move(named)),
      special_(special),
      folds_(folds) {
  for (const Statement& statement : program.statements) {
    for (const Expr& expr : expressions_of(statement)) {
      note_reads(expr);
    }
    if (const auto* definition = std::get_if<Definition>(&statement.node)) {
      indices_[definition->tensor] = definition->indices;
    }
  }
  for (const auto& [symbol, tensor] : program.tensors) {
    if (tensor.padding) {
      staying_.insert(tensor.padding->source);
      staying_.insert(tensor.padding->value ? tensor.padding->value.symbol() : Symbol());
    }
  }
}

void Copies::note_reads(const Expr& expr) {
  if (expr.op() == Op::Access) {
    read_uncast_.insert(expr.symbol());
  }
  walk(expr, [&](const Expr& node) {
    for (const Expr& arg : node.args()) {
      if (arg.op() == Op::Access && (node.op() != Op::Cast || node.type() == Scalar::I64)) {
        read_uncast_.insert(arg.symbol());
      }
    }
    // Moving or dropping such subscripts would renumber the reader's reductions.
    if (node.op() == Op::Access && contains(node, Op::Reduce)) {
      staying_.insert(node.symbol());
    }
    return node->reads_memory;
  });
}

/// A declared shape bounds what is computed for the tensor's readers, so the source must as well.
bool Copies::has_shape_of_source(const Symbol& tensor, const Expr& read) const {
  const Tensor& source = program_.tensor(read.symbol());
  const std::vector<Symbol>& indices = indices_.at(tensor);
  for (size_t d = 0; d < indices.size(); ++d) {
    const size_t place = std::ranges::find(read.args(), var(indices[d])) - read.args().begin();
    if (source.padding || place >= source.shape.size() ||
        !shapes_.are_equal(program_.tensor(tensor).shape[d], source.shape[place])) {
      return false;
    }
  }
  return true;
}

bool Copies::can_bypass(const Symbol& tensor, const Expr& value) const {
  const Role role = program_.tensor(tensor).role;
  if (role == Role::Output || staying_.contains(tensor)) {
    return false;
  }
  if (value.op() == Op::Constant) {
    return folds_ && value.type() != Scalar::I64 &&
           (role == Role::Function || indices_.at(tensor).empty());
  }
  const bool is_undone = folds_ && value.op() == Op::Cast && !read_uncast_.contains(tensor) &&
                         holds_exactly(value.type(), value.arg(0).type());
  const Expr& read = is_undone ? value.arg(0) : value;
  if (read.op() != Op::Access) {
    return false;
  }
  const std::optional<Padding>& padding = program_.tensor(read.symbol()).padding;
  const auto is_plain = [](const Expr& subscript) { return subscript.args().empty(); };
  return !special_.contains(padding ? padding->source : read.symbol()) &&
         std::ranges::all_of(read.args(), is_plain) &&
         (role == Role::Function || has_shape_of_source(tensor, read));
}

bool Copies::try_to_bypass(const Definition& definition) {
  return can_bypass(definition.tensor, definition.value) &&
         values_.emplace(definition.tensor, definition.value).second;
}

Expr Copies::bypassed(const Expr& expr) const {
  if (values_.empty()) {
    return expr;
  }
  return rewrite(expr, [&](const Expr& node) {
    const auto value = node.op() == Op::Access ? values_.find(node.symbol()) : values_.end();
    if (value == values_.end()) {
      return node;
    }
    Substitution subscripts;
    for (size_t d = 0; d < node.args().size(); ++d) {
      subscripts[indices_.at(node.symbol())[d]] = node.arg(d);
    }
    return substitute(value->second, subscripts);
  });
}

}  // namespace weft::frontend
