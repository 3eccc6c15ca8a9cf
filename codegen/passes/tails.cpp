#include "codegen/passes/tails.h"

#include "ir/index/inequality.h"

namespace weft::codegen {

std::optional<int64_t> only_tail(const ir::For& loop) {
  if (as_integer(loop.begin) != 0 || loop.end->reads_memory) {
    return std::nullopt;
  }
  std::optional<int64_t> tail;
  for (const ir::Polynomial& bound : conjuncts(ir::Polynomial(loop.end))) {
    if (bound.content() % loop.limit != 0) {
      return std::nullopt;
    }
    const int64_t rest =
        bound.constant() - ir::floor_divide(bound.constant(), loop.limit) * loop.limit;
    if (rest != 0 && tail.value_or(rest) != rest) {
      return std::nullopt;
    }
    tail = rest != 0 ? rest : tail;
  }
  return tail;
}

}  // namespace weft::codegen
