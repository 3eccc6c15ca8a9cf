#include "codegen/lower/entry_writer.h"

#include <algorithm>
#include <utility>

#include "ir/traverse_loops.h"
#include "schedule/conversions.h"

namespace weft::codegen {

using namespace ir;

size_t fiber_dimension_of(const schedule::Stage& stage) {
  const auto innermost = std::find_if(stage.loops.rbegin(), stage.loops.rend(),
                                      [](const schedule::Loop& loop) { return !loop.reduces; });
  const Symbol index = origins_of(stage, innermost->variable).back();
  return std::ranges::find(stage.indices, index, &Binder::index) - stage.indices.begin();
}

EntryWriter::EntryWriter(const NestContext& context, std::vector<Expr> point)
    : sink_(context.surroundings.sink_of(context.stage)), point_(std::move(point)) {
  const auto* assembly = std::get_if<Assembly>(&sink_);
  if (assembly == nullptr) {
    return;  // A list on a GPU has no fibers.
  }
  const std::vector<Level>& levels = context.space.levels;
  size_t first = 0;
  for (size_t d = 0; d < point_.size(); ++d) {
    const std::set<size_t> used = context.space.levels_of(point_[d]);
    if (d != assembly->fiber_dimension() && !used.empty()) {
      first = std::max(first, *used.rbegin() + 1);
    }
  }
  for (size_t level = 0; level < levels.size(); ++level) {
    if (levels[level].kind == LoopKind::Parallel && !levels[level].reduces) {
      first = std::max(first, level + 1);
    }
  }
  // Inside a reduction loop, entries are appended by loops of their own that come after it.
  const auto reduction = std::ranges::find_if(levels, &Level::reduces) - levels.begin();
  if (std::cmp_less_equal(first, reduction) && first < levels.size()) {
    fiber_level_ = first;
  }
}

Block EntryWriter::around(size_t level, const std::function<Block()>& loops) {
  if (level != fiber_level_) {
    return loops();
  }
  Block block;
  fiber_ = std::get<Assembly>(sink_).open(point_, block);
  ir::append(block, loops());
  block.push_back(Assembly::close(*fiber_));
  return block;
}

Block EntryWriter::append(const Expr& value) const {
  Block block;
  const Symbol entry("entry", value.type());
  block.push_back({Let{entry, value}});
  if (const auto* list = std::get_if<DeviceList>(&sink_)) {
    block.push_back(list->append(point_, var(entry)));
    return block;
  }
  const Assembly& assembly = std::get<Assembly>(sink_);
  const Assembly::Fiber fiber = fiber_ ? *fiber_ : assembly.open(point_, block);
  ir::append(block, assembly.append(fiber, point_[assembly.fiber_dimension()], var(entry)));
  if (!fiber_) {
    block.push_back(Assembly::close(fiber));
  }
  return block;
}

}  // namespace weft::codegen
