#include "ir/traverse.h"

#include <unordered_map>
#include <unordered_set>
#include <utility>

namespace weft::ir {
namespace {

using Rule = std::function<Expr(const Expr&)>;

uint64_t filter_bit(const Symbol& symbol) {
  return uint64_t{1} << (symbol.serial() % 64);
}

/// Small trees are cheaper to visit again than to look up.
bool worth_remembering(const Expr& expr) {
  return expr->tree_size > 16;
}

void walk_unseen(const Expr& expr, const std::function<bool(const Expr&)>& visit,
                 std::unordered_set<const ExprNode*>& seen) {
  if (!seen.insert(expr.get()).second || !visit(expr)) {
    return;
  }
  for (const Expr& arg : expr.args()) {
    walk_unseen(arg, visit, seen);
  }
}

template <typename Matches>
bool search(const Expr& expr, uint64_t filter, const Matches& matches,
            std::unordered_set<const ExprNode*>& seen) {
  if ((expr->symbol_filter & filter) != filter) {
    return false;
  }
  if (matches(expr)) {
    return true;
  }
  if (worth_remembering(expr) && !seen.insert(expr.get()).second) {
    return false;
  }
  for (const Expr& arg : expr.args()) {
    if (search(arg, filter, matches, seen)) {
      return true;
    }
  }
  return false;
}

class Rebuilder {
 public:
  Rebuilder(const Rule* before, const Rule* after) : before_(before), after_(after) {}

  Expr operator()(const Expr& expr) {
    if (const auto found = done_.find(expr.get()); found != done_.end()) {
      return found->second;
    }
    Expr result = before_ != nullptr ? (*before_)(expr) : Expr();
    if (!result) {
      std::vector<Expr> args;
      args.reserve(expr.args().size());
      for (const Expr& arg : expr.args()) {
        args.push_back((*this)(arg));
      }
      result = with_args(expr, std::move(args));
      if (after_ != nullptr) {
        result = (*after_)(result);
      }
    }
    done_.emplace(expr.get(), result);
    return result;
  }

 private:
  const Rule* before_;
  const Rule* after_;
  std::unordered_map<const ExprNode*, Expr> done_;
};

}  // namespace

void walk(const Expr& expr, const std::function<bool(const Expr&)>& visit) {
  std::unordered_set<const ExprNode*> seen;
  if (expr) {
    walk_unseen(expr, visit, seen);
  }
}

Expr rewrite(const Expr& expr, const Rule& rule) {
  return expr ? Rebuilder(nullptr, &rule)(expr) : expr;
}

Expr replace(const Expr& expr, const Rule& rule) {
  return expr ? Rebuilder(&rule, nullptr)(expr) : expr;
}

Expr substitute(const Expr& expr, const Substitution& values) {
  uint64_t filter = 0;
  for (const auto& [symbol, value] : values) {
    filter |= filter_bit(symbol);
  }
  return replace(expr, [&](const Expr& node) {
    if ((node->symbol_filter & filter) == 0) {
      return node;
    }
    const auto found = node.op() == Op::Var ? values.find(node.symbol()) : values.end();
    return found != values.end() ? found->second : Expr();
  });
}

bool uses(const Expr& expr, const Symbol& symbol) {
  std::unordered_set<const ExprNode*> seen;
  const auto matches = [&](const Expr& node) { return node.symbol() == symbol; };
  return expr && search(expr, filter_bit(symbol), matches, seen);
}

bool contains(const Expr& expr, Op op) {
  std::unordered_set<const ExprNode*> seen;
  const auto matches = [&](const Expr& node) { return node.op() == op; };
  return expr && search(expr, 0, matches, seen);
}

std::set<Symbol> free_variables(const Expr& expr) {
  std::set<Symbol> variables;
  std::vector<Symbol> bound;
  walk(expr, [&](const Expr& node) {
    if (node.op() == Op::Var) {
      variables.insert(node.symbol());
    } else if (node.op() == Op::Reduce) {
      for (const Binder& binder : as_reduction(node).binders) {
        bound.push_back(binder.index);
      }
    }
    return true;
  });
  for (const Symbol& index : bound) {
    variables.erase(index);
  }
  return variables;
}

}  // namespace weft::ir
