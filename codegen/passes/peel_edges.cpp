#include "codegen/passes/peel_edges.h"

#include <algorithm>
#include <set>
#include <utility>

#include "codegen/passes/unroll.h"
#include "ir/early_exit.h"
#include "ir/index/arithmetic.h"
#include "ir/index/inequality.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

constexpr int64_t max_edges = 10;
/// Of a loop's peeled iterations together, once unrolled.
constexpr int64_t max_peeled_statements = 1000;

/// Inequalities under which an expanded loop has all the iterations that it ever has.
std::vector<Polynomial> conditions_to_be_whole(const For& loop) {
  int64_t most = loop.limit;
  for (const Polynomial& bound : conjuncts(Polynomial(loop.end))) {
    most = std::min(most, bound.as_constant().value_or(most));
  }
  std::vector<Polynomial> conditions = conjuncts(Polynomial(loop.begin) * -1);
  std::ranges::move(conjuncts(Polynomial(loop.end) - most), std::back_inserter(conditions));
  return conditions;
}

class Peeler {
 public:
  bool run(Block& block) {
    for_each_stmt(block, [&](const Stmt& stmt) {
      const auto* buffer = std::get_if<Allocate>(&stmt.node);
      if (buffer != nullptr && buffer->spare_lanes != SpareLanes::None) {
        tiles_.insert(buffer->buffer);
      }
    });
    return visit(block);
  }

 private:
  bool visit(Block& block) {
    bool has_peeled = false;
    for (Stmt& stmt : block) {
      if (peel(stmt)) {
        has_peeled = true;
      } else {
        for_each_block(stmt, [&](Block& inner) { has_peeled |= visit(inner); });
      }
    }
    return has_peeled;
  }

  bool adds_to_a_tile(const Block& body) const {
    bool found = false;
    for_each_stmt(body, [&](const Stmt& stmt) {
      const auto* store = std::get_if<Store>(&stmt.node);
      found |=
          store != nullptr && tiles_.contains(store->buffer) && uses(store->value, store->buffer);
    });
    return found;
  }

  /// Values that are not negative where all the tiles in `body` are whole, and that use `index`.
  void gather(const Block& body, const Symbol& index, std::vector<Binder>& around,
              std::vector<Expr>& found) const {
    for (const Stmt& stmt : body) {
      const auto* loop = std::get_if<For>(&stmt.node);
      if (loop == nullptr) {
        for_each_block(stmt, [&](const Block& inner) { gather(inner, index, around, found); });
        continue;
      }
      const bool is_expanded =
          loop->kind == LoopKind::Unrolled || loop->kind == LoopKind::Vectorized;
      if (is_expanded && (uses(loop->begin, index) || uses(loop->end, index)) &&
          adds_to_a_tile(loop->body)) {
        for (const Polynomial& condition : conditions_to_be_whole(*loop)) {
          Facts nothing;
          const Expr least = interval_over(condition.to_expr(), around, nothing).begin;
          if (least && uses(least, index)) {
            found.push_back(least);
          }
        }
      }
      around.push_back({loop->index, loop->begin, loop->end});
      gather(loop->body, index, around, found);
      around.pop_back();
    }
  }

  bool peel(Stmt& stmt) const {
    const auto* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr || loop->kind != LoopKind::Serial || !as_integer(loop->begin) ||
        !as_integer(loop->end)) {
      return false;
    }
    std::vector<Binder> around;
    std::vector<Expr> conditions;
    gather(loop->body, loop->index, around, conditions);
    const auto is_edge = [&](int64_t iteration) {
      return std::ranges::any_of(conditions, [&](const Expr& condition) {
        const Expr value = substitute(condition, {{loop->index, index_constant(iteration)}});
        return as_integer(simplify(value)).value_or(0) < 0;
      });
    };
    const int64_t begin = loop->begin->integer;
    const int64_t end = loop->end->integer;
    int64_t first = begin;
    int64_t last = end;
    const auto edges = [&] { return first - begin + end - last; };
    while (first < last && edges() <= max_edges && is_edge(first)) {
      ++first;
    }
    while (first < last && edges() <= max_edges && is_edge(last - 1)) {
      --last;
    }
    if (edges() == 0 || edges() > max_edges || breaks_out(loop->body) ||
        edges() * unrolled_size(loop->body) > max_peeled_statements) {
      return false;
    }
    Block parts;
    for (int64_t from = begin; from < end;) {
      const int64_t to = from == first && first < last ? last : from + 1;
      append(parts, clone({{For{loop->index, index_constant(from), index_constant(to),
                                LoopKind::Serial, loop->body}}}));
      from = to;
    }
    stmt = {Branch{boolean(true), std::move(parts), {}}};
    return true;
  }

  std::set<Symbol> tiles_;
};

}  // namespace

bool peel_edges(Block& block) {
  return Peeler().run(block);
}

}  // namespace weft::codegen
