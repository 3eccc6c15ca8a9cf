#include "codegen/sparse/serialize.h"

#include <algorithm>
#include <utility>

#include "ir/early_exit.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {
namespace {

using namespace ir;

bool has_scalar_work(const Block& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    found = found || std::holds_alternative<While>(stmt.node) ||
            std::holds_alternative<Break>(stmt.node) || std::holds_alternative<Allocate>(stmt.node);
    for_each_expr(stmt, [&](const Expr& expr) { found = found || contains(expr, Op::Call); });
  });
  return found;
}

bool has_vector_loop(const Block& body) {
  bool found = false;
  for_each_stmt(body, [&](const Stmt& stmt) {
    const auto* loop = std::get_if<For>(&stmt.node);
    found = found || (loop != nullptr && loop->kind == LoopKind::Vectorized);
  });
  return found;
}

bool must_be_serial(const For& loop) {
  switch (loop.kind) {
    case LoopKind::Vectorized:
      return uses_outer_variable(loop.body) || has_scalar_work(loop.body) ||
             has_vector_loop(loop.body);
    case LoopKind::Parallel:
      return !loop.gpu.is_within_block() &&
             (uses_outer_variable(loop.body) || breaks_out(loop.body));
    default:
      return breaks_out(loop.body);
  }
}

}  // namespace

Block serialize_where_needed(Block block) {
  for (Stmt& stmt : block) {
    for_each_block(stmt, [](Block& inner) { inner = serialize_where_needed(std::move(inner)); });
    if (auto* loop = std::get_if<For>(&stmt.node); loop != nullptr && must_be_serial(*loop)) {
      loop->kind = LoopKind::Serial;
      loop->limit = 0;
      loop->gpu = {};
    }
  }
  return block;
}

}  // namespace weft::codegen
