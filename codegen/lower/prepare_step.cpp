#include "codegen/lower/prepare_step.h"

#include <utility>

#include "ir/print.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {

using namespace ir;

PrepareStep::PrepareStep(const Program& program, LoweredKernel& kernel) : kernel_(kernel) {
  for (const Symbol& parameter : program.parameters) {
    if (program.tensor(parameter).is_const) {
      visible_.insert(parameter);
    }
  }
  for (const SizeBinding& binding : program.sizes) {
    if (binding.is_const) {
      visible_.insert(binding.size);
    }
  }
}

Expr PrepareStep::arena() {
  if (!kernel_.arena) {
    kernel_.arena = Symbol("arena", Scalar::Handle);
    visible_.insert(kernel_.arena);
  }
  return var(kernel_.arena);
}

Symbol PrepareStep::obstacle_in(const Block& block) const {
  if (!std::holds_alternative<Allocate>(block.front().node)) {
    return declared_symbol(block.front());
  }
  std::set<Symbol> known = visible_;
  Symbol obstacle;
  for_each_stmt(block, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt.node);
    known.insert(loop != nullptr ? loop->index : declared_symbol(stmt));
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        const bool is_name = node.op() == Op::Call || node.op() == Op::Text;
        if (!obstacle && node.symbol() && !is_name && !known.contains(node.symbol())) {
          obstacle = node.symbol();
        }
        return !obstacle;
      });
    });
  });
  return obstacle;
}

Symbol PrepareStep::add(Block block) {
  const Allocate buffer = std::get<Allocate>(block.front().node);
  // Names stand for identities only among parameters, so the text is extended by the serials of
  // the prepared buffers that it reads.
  std::string text = to_string(block);
  for_each_stmt(block, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        if (node.op() == Op::Load && visible_.contains(node.symbol())) {
          text += " " + std::to_string(node.symbol().serial());
        }
        return true;
      });
    });
  });
  const bool is_abridged = text.find("...") != std::string::npos;
  const auto [entry, is_new] = by_text_.try_emplace(text, buffer.buffer);
  if (!is_new && !is_abridged) {
    return entry->second;
  }
  visible_.insert(buffer.buffer);
  kernel_.prepared.push_back(buffer);
  block.erase(block.begin());
  append(kernel_.prepare, std::move(block));
  return buffer.buffer;
}

}  // namespace weft::codegen
