#include "codegen/sparse/numbering.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>
#include <vector>

#include "codegen/sparse/runtime_calls.h"
#include "codegen/sparse/slice.h"
#include "codegen/sparse/support.h"
#include "ir/index/arithmetic.h"
#include "ir/let.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

/// A statement, and the block that holds it.
struct Step {
  Block* block;
  Stmt* stmt;
};

/// The statements around the one that declares a variable or a loop's index, and then that one.
bool find(Block& block, const Symbol& symbol, std::vector<Step>& path) {
  for (Stmt& stmt : block) {
    path.push_back({&block, &stmt});
    const auto* loop = std::get_if<For>(&stmt.node);
    bool is_found = (loop != nullptr ? loop->index : declared_symbol(stmt)) == symbol;
    for_each_block(stmt, [&](Block& inner) { is_found = is_found || find(inner, symbol, path); });
    if (is_found) {
      return true;
    }
    path.pop_back();
  }
  return false;
}

std::vector<Step> path_to(Block& block, const Symbol& symbol) {
  std::vector<Step> path;
  find(block, symbol, path);
  return path;
}

/// The index of the innermost, or nothing.
Symbol parallel_loop_around(Block& nest, const Symbol& site) {
  Symbol index;
  for (const Step& step : path_to(nest, site)) {
    const auto* loop = std::get_if<For>(&step.stmt->node);
    index = loop != nullptr && loop->kind == LoopKind::Parallel ? loop->index : index;
  }
  return index;
}

/// With no loop, the whole nest is one piece.
Block& body_of(Block& nest, const Symbol& loop) {
  return loop ? std::get<For>(path_to(nest, loop).back().stmt->node).body : nest;
}

Expr extent_of(const Expr& begin, const Expr& end) {
  return maximum(end - begin, index_constant(0));
}

/// A bound on `end` that does not use what is declared `inside`, or nothing.
Expr bound_from_outside(const Expr& end, const std::set<Symbol>& inside) {
  if (!end->reads_memory && !uses_any(end, inside)) {
    return end;
  }
  for (const Expr& side : end.op() == Op::Min ? end.args() : std::vector<Expr>()) {
    if (Expr bound = bound_from_outside(side, inside)) {
      return bound;
    }
  }
  return {};
}

/// Where a loop's index always lies, if that is known outside the nest.
std::optional<Binder> range_from_outside(const Stmt& stmt, const std::set<Symbol>& inside) {
  const auto* loop = std::get_if<For>(&stmt.node);
  if (loop != nullptr && loop->limit > 0) {
    return Binder{loop->index, index_constant(0), index_constant(loop->limit)};
  }
  if (loop == nullptr || loop->begin->reads_memory || uses_any(loop->begin, inside)) {
    return std::nullopt;
  }
  const Expr end = bound_from_outside(loop->end, inside);
  return end ? std::optional(Binder{loop->index, loop->begin, end}) : std::nullopt;
}

bool is_loop(const Step& step) {
  return std::holds_alternative<For>(step.stmt->node) ||
         std::holds_alternative<While>(step.stmt->node);
}

/// Makes each of `sites` take its numbers from `cursor`, which starts at `start`.
void count_on(Block& body, const std::set<Symbol>& sites, const Symbol& cursor, const Expr& start) {
  for (const Symbol& site : sites) {
    const auto [block, stmt] = path_to(body, site).back();
    const Expr count = std::exchange(std::get<Let>(stmt->node).value, read(cursor)).arg(0);
    block->insert(block->begin() + (stmt - block->data()) + 1,
                  {Assign{cursor, read(cursor) + count}});
  }
  body.insert(body.begin(), {Declare{cursor, start}});
}

/// A loop that does nothing but count becomes a product.
void skip_plain_counting(Block& block, const Symbol& counter) {
  for (Stmt& stmt : block) {
    for_each_block(stmt, [&](Block& inner) { skip_plain_counting(inner, counter); });
    auto* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr) {
      continue;
    }
    std::erase_if(loop->body,
                  [](const Stmt& inner) { return std::holds_alternative<Comment>(inner.node); });
    const auto* step = loop->body.size() == 1 ? std::get_if<Assign>(&loop->body[0].node) : nullptr;
    if (step != nullptr && step->name == counter) {
      if (const std::optional<int64_t> each = as_integer(step->value - read(counter))) {
        stmt = {Assign{counter, read(counter) + extent_of(loop->begin, loop->end) * *each}};
      }
    }
  }
}

}  // namespace

Numbering::Numbering(Block& nest, Block& before, Expr arena, std::string name,
                     std::function<void(Block&)> without_effects)
    : nest_(nest),
      before_(before),
      arena_(std::move(arena)),
      name_(std::move(name)),
      without_effects_(std::move(without_effects)) {}

Stmt Numbering::site(const Symbol& first, const Expr& count) {
  return {Let{first, call(Scalar::Index, "take", {count})}};
}

Expr Numbering::number(std::set<Symbol> sites, bool may_skip) {
  Expr total = index_constant(0);
  while (!sites.empty()) {
    const Symbol loop = parallel_loop_around(nest_, *sites.begin());
    std::set<Symbol> together;
    for (const Symbol& site : std::set(sites)) {
      if (parallel_loop_around(nest_, site) == loop) {
        together.insert(sites.extract(site));
      }
    }
    total = total + number_in(loop, together, total, may_skip);
  }
  return total;
}

Numbering::Pieces Numbering::pieces_of(const Symbol& loop) {
  if (!loop) {
    return {index_constant(0), index_constant(1), true};
  }
  const std::set<Symbol> inside = symbols_inside(For{.index = loop, .body = nest_});
  const std::vector<Step> path = path_to(nest_, loop);
  std::optional<Pieces> by_indices = Pieces{index_constant(0), index_constant(1)};
  for (const Step& step : path | std::views::filter(is_loop)) {
    const std::optional<Binder> range = range_from_outside(*step.stmt, inside);
    if (!range) {
      by_indices.reset();
      break;
    }
    const Expr extent = extent_of(range->begin, range->end);
    by_indices = {by_indices->number * extent + var(range->index) - range->begin,
                  by_indices->count * extent};
  }
  if (by_indices) {
    return *by_indices;
  }
  const auto [block, stmt] = path.back();
  const Symbol first("first_" + loop.name(), Scalar::Index);
  Block lets;
  For& own = std::get<For>(stmt->node);
  const Expr begin = own.begin->reads_memory ? named("begin", own.begin, lets) : own.begin;
  lets.push_back(site(first, extent_of(begin, own.end)));
  block->insert(block->begin() + (stmt - block->data()), lets.begin(), lets.end());
  return {var(first) + var(loop) - begin, number({first}), true};
}

/// Numbers from `base` on the sites whose innermost parallel loop is `loop`, and gives their count.
Expr Numbering::number_in(const Symbol& loop, const std::set<Symbol>& sites, const Expr& base,
                          bool may_skip) {
  const Pieces pieces = pieces_of(loop);
  if (const std::vector<Step> path = path_to(body_of(nest_, loop), *sites.begin());
      sites.size() == 1) {
    Expr& value = std::get<Let>(path.back().stmt->node).value;
    const bool is_once_in_each =
        may_skip ? std::ranges::none_of(path, is_loop) : pieces.all_run && path.size() == 1;
    if (is_once_in_each && as_integer(value.arg(0)) == 1) {
      value = base + pieces.number;
      return pieces.count;
    }
  }

  const Symbol starts(name_ + "_counts", Scalar::Index);
  const Symbol counter("count", Scalar::Index);
  Block counting = nest_;
  without_effects_(counting);
  Block& body = body_of(counting, loop);
  count_on(body, sites, counter, index_constant(0));
  body.push_back({Store{starts, pieces.number, read(counter)}});
  counting = slice(std::move(counting));
  skip_plain_counting(counting, counter);

  before_.push_back(
      {Let{starts, call(Scalar::Handle, "weft_rt_gpu_counts", {arena_, pieces.count})}});
  append(before_, clone(counting));
  count_on(body_of(nest_, loop), sites, Symbol(name_ + "_cursor", Scalar::Index),
           base + load(starts, pieces.number));
  return named(name_ + "_count",
               call(Scalar::Index, "weft_rt_gpu_scan", {arena_, address_of(starts), pieces.count}),
               before_);
}

}  // namespace weft::codegen
