#include "ir/traverse_loops.h"

#include <iterator>
#include <set>
#include <utility>

namespace weft::ir {
namespace {

std::vector<Expr*> exprs_of(Let& let) {
  return {&let.value};
}
std::vector<Expr*> exprs_of(Declare& declare) {
  return {&declare.initial};
}
std::vector<Expr*> exprs_of(Assign& assign) {
  return {&assign.value};
}
std::vector<Expr*> exprs_of(Store& store) {
  return {&store.index, &store.value, &store.mask};
}
std::vector<Expr*> exprs_of(Prefetch& prefetch) {
  return {&prefetch.index};
}
std::vector<Expr*> exprs_of(For& loop) {
  return {&loop.begin, &loop.end, &loop.work};
}
std::vector<Expr*> exprs_of(While& loop) {
  return {&loop.condition};
}
std::vector<Expr*> exprs_of(Break& /*unused*/) {
  return {};
}
std::vector<Expr*> exprs_of(Branch& branch) {
  return {&branch.condition};
}
std::vector<Expr*> exprs_of(Evaluate& evaluate) {
  return {&evaluate.call};
}
std::vector<Expr*> exprs_of(Return& result) {
  return {&result.status};
}
std::vector<Expr*> exprs_of(Comment& /*unused*/) {
  return {};
}

std::vector<Expr*> exprs_of(Allocate& allocate) {
  std::vector<Expr*> exprs;
  exprs.reserve(allocate.extents.size());
  for (Expr& extent : allocate.extents) {
    exprs.push_back(&extent);
  }
  return exprs;
}

std::vector<Expr*> exprs_of(Fail& fail) {
  std::vector<Expr*> exprs;
  for (auto& piece : fail.message) {
    if (auto* value = std::get_if<Expr>(&piece)) {
      exprs.push_back(value);
    }
  }
  return exprs;
}

/// The symbol that a statement declares or writes.
Symbol* subject(Stmt& stmt) {
  return std::visit(
      [](auto& node) -> Symbol* {
        if constexpr (requires { node.name; }) {
          return &node.name;
        } else if constexpr (requires { node.buffer; }) {
          return &node.buffer;
        } else if constexpr (requires { node.limit; }) {
          return &node.index;
        } else {
          return nullptr;
        }
      },
      stmt.node);
}

class Cloner {
 public:
  explicit Cloner(const Substitution& values) : values_(values) {}

  void rename(Block& block) {
    for (Stmt& stmt : block) {
      for_each_expr(stmt, [&](Expr& expr) { expr = renamed(expr); });
      if (Symbol* symbol = subject(stmt)) {
        if (declared_symbol(stmt) || std::holds_alternative<For>(stmt.node)) {
          names_[*symbol] = Symbol(symbol->name(), symbol->type());
        }
        if (const auto found = names_.find(*symbol); found != names_.end()) {
          *symbol = found->second;
        }
      }
      for_each_block(stmt, [&](Block& inner) { rename(inner); });
    }
  }

 private:
  Expr renamed(const Expr& expr) const {
    return rewrite(expr, [&](const Expr& node) {
      if (const auto found = names_.find(node.symbol()); found != names_.end()) {
        ExprNode copy = *node.get();
        copy.symbol = found->second;
        return Expr(std::move(copy));
      }
      const auto value = node.op() == Op::Var ? values_.find(node.symbol()) : values_.end();
      return value != values_.end() ? value->second : node;
    });
  }

  const Substitution& values_;
  std::map<Symbol, Symbol> names_;
};

}  // namespace

void for_each_expr(Stmt& stmt, const std::function<void(Expr&)>& visit) {
  for (Expr* expr : std::visit([](auto& node) { return exprs_of(node); }, stmt.node)) {
    if (*expr) {
      visit(*expr);
    }
  }
}

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& visit) {
  for_each_expr(const_cast<Stmt&>(stmt), [&](Expr& expr) { visit(expr); });
}

void for_each_block(Stmt& stmt, const std::function<void(Block&)>& visit) {
  if (auto* loop = std::get_if<For>(&stmt.node)) {
    visit(loop->body);
  } else if (auto* repeat = std::get_if<While>(&stmt.node)) {
    visit(repeat->body);
  } else if (auto* branch = std::get_if<Branch>(&stmt.node)) {
    visit(branch->then_body);
    visit(branch->else_body);
  }
}

void for_each_block(const Stmt& stmt, const std::function<void(const Block&)>& visit) {
  for_each_block(const_cast<Stmt&>(stmt), [&](Block& block) { visit(block); });
}

void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& visit) {
  for (const Stmt& stmt : block) {
    visit(stmt);
    for_each_block(stmt, [&](const Block& inner) { for_each_stmt(inner, visit); });
  }
}

Symbol declared_symbol(const Stmt& stmt) {
  if (const auto* let = std::get_if<Let>(&stmt.node)) {
    return let->name;
  }
  if (const auto* declare = std::get_if<Declare>(&stmt.node)) {
    return declare->name;
  }
  const auto* allocate = std::get_if<Allocate>(&stmt.node);
  return allocate != nullptr ? allocate->buffer : Symbol();
}

Block clone(const Block& block, const Substitution& values) {
  Block copy = block;
  Cloner(values).rename(copy);
  return copy;
}

void append(Block& block, Block more) {
  block.insert(block.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
}

bool uses_outer_variable(const Block& body) {
  std::set<Symbol> own;
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    own.insert(declared_symbol(stmt));
    const auto* assign = std::get_if<Assign>(&stmt.node);
    found = found || (assign != nullptr && !own.contains(assign->name));
    for_each_expr(stmt, [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        found = found || (node.op() == Op::Read && !own.contains(node.symbol()));
        return node->reads_memory;
      });
    });
  });
  return found;
}

Block guarded(const Expr& condition, Block body) {
  if (as_integer(condition) == 1) {
    return body;
  }
  Block result;
  result.push_back({Branch{condition, std::move(body), {}}});
  return result;
}

}  // namespace weft::ir
