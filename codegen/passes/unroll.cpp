#include "codegen/passes/unroll.h"

#include <utility>

#include "ir/index/arithmetic.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {

using namespace ir;

int64_t unrolled_size(const Block& block) {
  int64_t size = 0;
  for (const Stmt& stmt : block) {
    const auto* loop = std::get_if<For>(&stmt.node);
    const int64_t copies = loop != nullptr && loop->kind == LoopKind::Unrolled ? loop->limit : 1;
    size += 1;
    for_each_block(stmt, [&](const Block& inner) { size += copies * unrolled_size(inner); });
  }
  return size;
}

Block unroll(Block block) {
  Block result;
  for (Stmt& stmt : block) {
    for_each_block(stmt, [](Block& inner) { inner = unroll(std::move(inner)); });
    const auto* loop = std::get_if<For>(&stmt.node);
    if (loop == nullptr || loop->kind != LoopKind::Unrolled) {
      result.push_back(std::move(stmt));
      continue;
    }
    for (int64_t copy = 0; copy < loop->limit; ++copy) {
      const Expr index = index_constant(copy);
      append(result, guarded(both(less_equal(loop->begin, index), less(index, loop->end)),
                             clone(loop->body, {{loop->index, index}})));
    }
  }
  return result;
}

}  // namespace weft::codegen
