#include "autosched/dense/inner_loops.h"

#include <algorithm>

#include "ir/index/polynomial.h"
#include "ir/traverse.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// Independent vectors that hide the latency of an addition, or of a polynomial.
constexpr int64_t chains = 4;

/// Whether the range of another loop depends on `index` in a way that no interval can cover.
bool steers_a_range(const Stage& stage, const Symbol& index) {
  std::vector<Symbol> steered{index};
  bool opaque = false;
  for (const Binder& binder : all_indices(stage)) {
    for (const Expr& bound : {binder.begin, binder.end}) {
      if (std::ranges::any_of(steered, [&](const Symbol& i) { return uses(bound, i); })) {
        steered.push_back(binder.index);
        opaque = opaque || contains(bound, Op::Cast) || bound->reads_memory;
      }
    }
  }
  return opaque;
}

/// How many accesses would jump through memory from one value of `index` to the next.
int64_t scattered(const std::vector<Expr>& accesses, const Symbol& index) {
  return std::ranges::count_if(accesses, [&](const Expr& access) {
    const auto is_used = [&](const Expr& subscript) { return uses(subscript, index); };
    return !access.args().empty() &&
           (std::any_of(access.args().begin(), access.args().end() - 1, is_used) ||
            (is_used(access.args().back()) && access.args().back()->reads_memory &&
             !Polynomial(access.args().back()).linear_in(index)));
  });
}

std::vector<Expr> inner_accesses(const Stage& stage) {
  std::vector<Expr> accesses;
  walk(stage.reduction ? stage.reduction->body : stage.value, [&](const Expr& node) {
    if (node.op() == Op::Access) {
      accesses.push_back(node);
    }
    return node->reads_memory;
  });
  return accesses;
}

std::optional<size_t> last_loop(const Stage& stage, bool reduces, size_t end) {
  while (end-- > 0) {
    if (stage.loops[end].reduces == reduces) {
      return end;
    }
  }
  return std::nullopt;
}

void choose_rows(const schedule::Pipeline& pipeline, const Stage& stage,
                 const std::vector<Expr>& accesses, const Target& target, InnerLoops& inner) {
  const Symbol& lane = stage.loops[*inner.vector].variable;
  const std::optional<size_t> rows = last_loop(stage, false, *inner.vector);
  if (!rows || steers_a_range(stage, stage.loops[*rows].variable)) {
    inner.lanes *= chains;
    return;
  }
  const Symbol& row = stage.loops[*rows].variable;
  const auto is_shared = [&](const Expr& access) {
    return uses(access, lane) && !uses(access, row);
  };
  if (std::ranges::none_of(accesses, is_shared)) {
    inner.lanes *= chains;
    return;
  }
  // Two vectors a row, and four registers left for the operands.
  inner.lanes *= 2;
  inner.rows = rows;
  inner.row_count = (target.vector_registers - 4) / 2;
  for (const Expr& access : accesses) {
    const auto is_plain_index = [](const Expr& subscript) { return subscript.op() == Op::Var; };
    if (is_shared(access) && pipeline.program.tensor(access.symbol()).is_const &&
        std::ranges::all_of(access.args(), is_plain_index) &&
        std::ranges::count(accesses, access.symbol(), &Expr::symbol) == 1 &&
        !contains(stage.reduction ? stage.reduction->body : stage.value, Op::Reduce) &&
        std::ranges::all_of(all_indices(stage), [](const Binder& binder) {
          return !binder.begin || (as_integer(binder.begin) && binder.end->depth == 1);
        })) {
      inner.packed.push_back(access.symbol());
    }
  }
}

}  // namespace

InnerLoops choose_inner_loops(const schedule::Pipeline& pipeline, const Stage& stage,
                              const Target& target) {
  const std::vector<Expr> accesses = inner_accesses(stage);
  const std::optional<size_t> element = last_loop(stage, false, stage.loops.size());
  const std::optional<size_t> term = last_loop(stage, true, stage.loops.size());
  const auto variable = [&](size_t loop) { return stage.loops[loop].variable; };
  const auto moves_target = [&](const schedule::Loop& loop) {
    return loop.reduces && std::ranges::any_of(stage.subscripts, [&](const Expr& subscript) {
             return uses(subscript, loop.variable);
           });
  };
  const bool accumulates =
      term && (stage.reduction || stage.combine) && std::ranges::none_of(stage.loops, moves_target);
  const bool by_element =
      element && !steers_a_range(stage, variable(*element)) &&
      (stage.subscripts.empty() || uses(stage.subscripts.back(), variable(*element)));
  const bool by_term = accumulates && !stage.strict && !steers_a_range(stage, variable(*term));

  InnerLoops inner;
  const Type type = stage.reduction ? stage.reduction->body.type() : stage.tensor.type();
  inner.lanes = target.vector_bytes / std::max(type.bytes(), accumulates ? 4 : 2);
  if (by_term && (!by_element ||
                  scattered(accesses, variable(*term)) < scattered(accesses, variable(*element)))) {
    inner.vector = term;
    inner.lanes *= scattered(accesses, variable(*term)) == 0 ? chains : 1;
  } else if (by_element) {
    inner.vector = element;
    if (accumulates && scattered(accesses, variable(*element)) == 0) {
      choose_rows(pipeline, stage, accesses, target, inner);
    } else if (!accumulates && scattered(accesses, variable(*element)) == 0 &&
               contains(stage.value, Op::Exp)) {
      inner.lanes *= chains;
    }
  }
  return inner;
}

void write_inner_loops(const Stage& stage, const InnerLoops& inner,
                       const std::vector<std::string>& names, ChainWriter& chain) {
  if (inner.rows) {
    const std::string& row = names[*inner.rows];
    const std::string copy = chain.fresh_loop(row + "_row");
    chain.add("split", {row, row, copy, inner.row_count});
    std::vector<ChainWriter::Argument> order{names[*inner.vector]};
    for (size_t loop = *inner.rows; loop < names.size(); ++loop) {
      if (stage.loops[loop].reduces) {
        order.emplace_back(names[loop]);
      }
    }
    order.emplace_back(copy);
    chain.add("reorder", order).add("unroll", {copy});
  }
  if (inner.vector) {
    chain.add("vectorize", {names[*inner.vector], inner.lanes});
  }
}

}  // namespace weft::autosched
