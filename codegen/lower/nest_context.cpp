#include "codegen/lower/nest_context.h"

#include <fmt/core.h>

#include "codegen/lower/fused_offsets.h"
#include "ir/index/arithmetic.h"
#include "ir/index/interval.h"
#include "ir/index/simplify.h"
#include "ir/traverse_loops.h"

namespace weft::codegen {

using namespace ir;

Block NestContext::partial_nest(const Header& header, Facts& facts,
                                const std::function<Block()>& body) const {
  const auto lower = [&](const Expr& expr) { return surroundings.memory().lower_anywhere(expr); };
  return clone(rejoined(space, enclose(header, facts, lower, body)));
}

Expr NestContext::extent_inside(int site, size_t level, const Location& cause, Facts& facts) const {
  const Level& loop = space.levels[level];
  if (loop.limit > 0) {
    return index_constant(loop.limit);
  }
  const Expr end = interval_over(loop.extent, space.binders_inside(site), facts).end;
  if (!end) {
    throw Error(cause,
                fmt::format("no buffer can be sized here for loop `{}` of {}, whose range comes "
                            "from data that is read further in",
                            loop.index.name(), describe(stage)),
                fmt::format("name a loop further in, or split `{}`", loop.index.name()));
  }
  return simplify(maximum(end - 1, index_constant(0)), facts);
}

LoopBuffer loop_buffer(const NestContext& context, int site, const std::vector<size_t>& levels,
                       const Location& cause, Facts& facts) {
  LoopBuffer buffer{{}, {}, index_constant(0)};
  std::vector<Let> data;
  for (const size_t level : levels) {
    const Symbol& index = context.space.levels[level].index;
    buffer.extents.push_back(schedule::name_data(context.extent_inside(site, level, cause, facts),
                                                 index.name() + "_bound", data));
    buffer.offset = buffer.offset * buffer.extents.back() + var(index);
  }
  for (const Let& let : data) {
    buffer.declarations.push_back(
        {Let{let.name, context.surroundings.memory().lower_anywhere(let.value)}});
  }
  return buffer;
}

}  // namespace weft::codegen
