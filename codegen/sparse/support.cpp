#include "codegen/sparse/support.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/polynomial.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;
using Kind = Support::Kind;

/// Conditions may be DAGs; past this many nodes the rest counts as everything.
constexpr int max_condition_nodes = 4096;

std::optional<Iterator> as_iterator(const Expr& node, const Symbol& index,
                                    const std::set<Symbol>& inside) {
  const Search search = Search::of(node);
  if (search.kind == Search::Kind::RunEnd || inside.contains(search.coordinates) ||
      uses_any(search.begin, inside) || uses_any(search.end, inside)) {
    return std::nullopt;
  }
  // `q + (i + r) // b` is `(i + r + q * b) // b`.
  Polynomial whole(search.wanted);
  int64_t block = 1;
  for (const Polynomial::Term& term : std::vector(whole.terms())) {
    const Expr& atom = term.atoms.front();
    if (block == 1 && term.atoms.size() == 1 && term.coefficient == 1 &&
        atom.op() == Op::FloorDiv && uses(atom, index) && as_integer(atom.arg(1)) > 1) {
      block = atom.arg(1)->integer;
      whole = (whole - Polynomial(term)) * block + Polynomial(atom.arg(0));
    }
  }
  const Expr offset = (whole - Polynomial(index_var(index))).to_expr();
  if (uses_any(offset, inside)) {
    return std::nullopt;
  }
  return Iterator{node, search, offset, block};
}

Support support_of(const Expr& condition, const std::vector<Iterator>& iterators, int& budget) {
  const Op op = condition.op();
  if (--budget < 0) {
    return {};
  }
  if (op == Op::And || op == Op::Or) {
    return Support::join(op == Op::And ? Kind::Intersection : Kind::Union,
                         support_of(condition.arg(0), iterators, budget),
                         support_of(condition.arg(1), iterators, budget));
  }
  if (op != Op::LessEqual || condition.arg(1).op() != Op::Position ||
      as_integer(condition.arg(0)) != 0) {
    return {};
  }
  const auto found = std::ranges::find(iterators, condition.arg(1), &Iterator::node);
  if (found != iterators.end()) {
    return {Kind::Entries, static_cast<size_t>(found - iterators.begin())};
  }
  // Nothing is stored under a parent that is absent.
  const Expr begin = Search::of(condition.arg(1)).begin;
  return begin.op() == Op::If ? support_of(begin.arg(0), iterators, budget) : Support();
}

bool has_no_effect(const Stmt& stmt) {
  const auto* let = std::get_if<Let>(&stmt.node);
  return std::holds_alternative<Comment>(stmt.node) ||
         (let != nullptr && !contains(let->value, Op::Call));
}

}  // namespace

Support Support::join(Kind kind, Support a, Support b) {
  if (a.kind == Kind::Everything || b.kind == Kind::Everything) {
    const bool keeps_a = (a.kind == Kind::Everything) == (kind == Kind::Union);
    return keeps_a ? std::move(a) : std::move(b);
  }
  const auto is_implied = [&](const Support& part, const Support& whole) {
    return part.kind == Kind::Entries && whole.required().contains(part.iterator);
  };
  if (is_implied(a, b) || is_implied(b, a)) {
    return is_implied(a, b) == (kind == Kind::Union) ? std::move(a) : std::move(b);
  }
  return {kind, 0, {std::move(a), std::move(b)}};
}

std::set<size_t> Support::iterators() const {
  std::set<size_t> all;
  if (kind == Kind::Entries) {
    all.insert(iterator);
  }
  for (const Support& part : parts) {
    all.merge(part.iterators());
  }
  return all;
}

std::set<size_t> Support::required() const {
  if (parts.empty()) {
    return iterators();
  }
  std::set<size_t> a = parts[0].required();
  std::set<size_t> b = parts[1].required();
  if (kind == Kind::Union) {
    std::erase_if(a, [&](size_t one) { return !b.contains(one); });
  } else {
    a.merge(b);
  }
  return a;
}

std::set<Symbol> symbols_inside(const For& loop) {
  std::set<Symbol> inside{loop.index};
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    if (const auto* inner = std::get_if<For>(&stmt.node)) {
      inside.insert(inner->index);
    } else if (const auto* store = std::get_if<Store>(&stmt.node)) {
      inside.insert(store->buffer);
    } else if (const auto* assign = std::get_if<Assign>(&stmt.node)) {
      inside.insert(assign->name);
    } else if (const Symbol declared = declared_symbol(stmt)) {
      inside.insert(declared);
    }
  });
  return inside;
}

bool uses_any(const Expr& expr, const std::set<Symbol>& symbols) {
  bool found = false;
  walk(expr, [&](const Expr& node) { return !(found |= symbols.contains(node.symbol())); });
  return found;
}

std::vector<Iterator> iterators_of(const For& loop) {
  const std::set<Symbol> inside = symbols_inside(loop);
  std::vector<Iterator> iterators;
  const auto collect = [&](const Expr& node) {
    if (node.op() == Op::Position && std::ranges::count(iterators, node, &Iterator::node) == 0) {
      if (auto iterator = as_iterator(node, loop.index, inside)) {
        iterators.push_back(std::move(*iterator));
      }
    }
    return node->reads_memory;
  };
  for_each_stmt(loop.body, [&](const Stmt& stmt) {
    for_each_expr(stmt, [&](const Expr& expr) { walk(expr, collect); });
  });
  return iterators;
}

Support support_of(const Block& body, const std::vector<Iterator>& iterators) {
  std::optional<Support> all;
  for (const Stmt& stmt : body) {
    if (has_no_effect(stmt)) {
      continue;
    }
    Support own;
    const auto* branch = std::get_if<Branch>(&stmt.node);
    if (const auto* loop = std::get_if<For>(&stmt.node)) {
      own = support_of(loop->body, iterators);
    } else if (branch != nullptr && branch->else_body.empty()) {
      int budget = max_condition_nodes;
      own = support_of(branch->condition, iterators, budget);
      // What is further in mostly says the same again, at greater length.
      own = own.kind != Kind::Everything ? own : support_of(branch->then_body, iterators);
    }
    all = all ? Support::join(Kind::Union, std::move(*all), std::move(own)) : std::move(own);
  }
  return all.value_or(Support());
}

For* only_loop_in(Block& block) {
  const auto is_remark = [](const Stmt& stmt) {
    return std::holds_alternative<Comment>(stmt.node);
  };
  if (block.empty() || !std::all_of(block.begin(), std::prev(block.end()), is_remark)) {
    return nullptr;
  }
  auto* branch = std::get_if<Branch>(&block.back().node);
  return branch != nullptr && branch->else_body.empty() ? only_loop_in(branch->then_body)
                                                        : std::get_if<For>(&block.back().node);
}

}  // namespace weft::codegen
