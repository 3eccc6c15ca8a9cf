#include <algorithm>
#include <set>
#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::ir {
namespace {

class LoopSimplifier {
 public:
  explicit LoopSimplifier(Facts& facts) : facts_(facts) {}

  Block nested(Block block) {
    const Facts::Scope scope(facts_);
    Block result;
    emit(std::move(block), result);
    return result;
  }

 private:
  void emit(Block block, Block& out) {
    for (Stmt& stmt : block) {
      for_each_expr(stmt, [&](Expr& expr) { expr = simplify(substitute(expr, values_), facts_); });
      if (auto* let = std::get_if<Let>(&stmt.node)) {
        emit(std::move(*let), out);
      } else if (auto* loop = std::get_if<For>(&stmt.node)) {
        emit(std::move(*loop), out);
      } else if (auto* branch = std::get_if<Branch>(&stmt.node)) {
        emit(std::move(*branch), out);
      } else {
        for_each_block(stmt, [&](Block& inner) { inner = nested(std::move(inner)); });
        out.push_back(std::move(stmt));
      }
    }
  }

  void emit(Let let, Block& out) {
    const bool trivial = let.value.op() == Op::Constant || let.value.op() == Op::Var;
    if (trivial && let.value.type() == Scalar::Index) {
      values_[let.name] = let.value;
      return;
    }
    facts_.assume_value(let.name, let.value);
    out.push_back({std::move(let)});
  }

  void emit(For loop, Block& out) {
    if (facts_.proves_less_equal(loop.end, loop.begin)) {
      return;
    }
    if (loop.limit > 0 && !as_integer(loop.end) &&
        facts_.proves_less_equal(index_constant(loop.limit), loop.end)) {
      loop.end = index_constant(loop.limit);
    }
    // Without its loop, what one thread of a GPU was to do would be done by all.
    const bool must_stay = loop.is_lane_of_entries || loop.entries_per_task > 0 ||
                           loop.keeps_team || loop.gpu.unit != GpuUnit::None;
    if (!must_stay && !loop.begin->reads_memory && as_integer(loop.end - loop.begin) == 1 &&
        !breaks(loop.body)) {
      values_[loop.index] = loop.begin;
      emit(std::move(loop.body), out);
      return;
    }
    const Facts::Scope scope(facts_);
    facts_.assume_range(loop.index, loop.begin, loop.end);
    loop.body = nested(std::move(loop.body));
    out.push_back({std::move(loop)});
  }

  void emit(Branch branch, Block& out) {
    if (const auto known = as_integer(branch.condition)) {
      emit(std::move(*known != 0 ? branch.then_body : branch.else_body), out);
      return;
    }
    for (const bool truth : {true, false}) {
      Block& body = truth ? branch.then_body : branch.else_body;
      if (!body.empty()) {
        const Facts::Scope scope(facts_);
        facts_.assume(branch.condition, truth);
        body = nested(std::move(body));
      }
    }
    out.push_back({std::move(branch)});
  }

  static bool breaks(const Block& body) {
    bool found = false;
    for_each_stmt(body,
                  [&](const Stmt& stmt) { found |= std::holds_alternative<Break>(stmt.node); });
    return found;
  }

  Facts& facts_;
  Substitution values_;
};

bool does_nothing(const Block& block) {
  return std::ranges::all_of(
      block, [](const Stmt& stmt) { return std::holds_alternative<Comment>(stmt.node); });
}

bool is_unused(const Stmt& stmt, const std::set<Symbol>& used) {
  if (const auto* loop = std::get_if<For>(&stmt.node)) {
    return does_nothing(loop->body);
  }
  if (const auto* branch = std::get_if<Branch>(&stmt.node)) {
    return does_nothing(branch->then_body) && does_nothing(branch->else_body);
  }
  const Symbol declared = declared_symbol(stmt);
  return declared && !used.contains(declared);
}

/// Goes backwards, so that `used` holds the symbols of all that comes later.
void remove_unused(Block& block, std::set<Symbol>& used) {
  Block kept;
  for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) {
    for_each_block(*stmt, [&](Block& inner) { remove_unused(inner, used); });
    if (is_unused(*stmt, used)) {
      continue;
    }
    for_each_expr(std::as_const(*stmt), [&](const Expr& expr) {
      walk(expr, [&](const Expr& node) {
        used.insert(node.symbol());
        return true;
      });
    });
    std::visit(
        [&](const auto& node) {
          if constexpr (requires { node.buffer; }) {
            used.insert(node.buffer);
          } else if constexpr (requires { node.name; }) {
            used.insert(node.name);
          }
        },
        stmt->node);
    kept.push_back(std::move(*stmt));
  }
  std::ranges::reverse(kept);
  block = std::move(kept);
}

}  // namespace

Block simplify(Block block, Facts& facts) {
  Block result = LoopSimplifier(facts).nested(std::move(block));
  std::set<Symbol> used;
  remove_unused(result, used);
  return result;
}

}  // namespace weft::ir
