#include "autosched/nest/loop_writer.h"

#include <algorithm>

namespace weft::autosched {

LoopWriter::LoopWriter(const schedule::Stage& stage, ChainWriter& chain) : chain_(chain) {
  for (const schedule::Loop& loop : stage.loops) {
    order_.push_back(loop.variable.name());
  }
}

void LoopWriter::insert_after(const std::string& loop, const std::string& inner) {
  order_.insert(std::ranges::find(order_, loop) + 1, inner);
}

std::string LoopWriter::split(const std::string& loop, const std::string& suffix, int64_t factor) {
  std::string outer = chain_.fresh_loop(loop + suffix);
  chain_.add("split", {loop, outer, loop, factor});
  order_.insert(std::ranges::find(order_, loop), outer);
  return outer;
}

std::string LoopWriter::expand(const std::string& directive, const std::string& loop,
                               const std::string& suffix, int64_t count) {
  std::string inner = chain_.fresh_loop(loop + suffix, suffix);
  chain_.add(directive, {loop, count});
  insert_after(loop, inner);
  return inner;
}

std::string LoopWriter::split_off(const std::string& loop, const std::string& suffix,
                                  int64_t count) {
  std::string inner = chain_.fresh_loop(loop + suffix);
  chain_.add("split", {loop, loop, inner, count});
  insert_after(loop, inner);
  return inner;
}

std::string LoopWriter::unroll(const std::string& loop, int64_t count) {
  return expand("unroll", loop, "_copy", count);
}

std::string LoopWriter::spread(const std::string& loop, int64_t distance) {
  std::string streams = split(loop, "_stream", distance);
  chain_.add("unroll", {streams});
  return streams;
}

void LoopWriter::vectorize(const std::string& loop, int64_t lanes, bool shifts) {
  std::vector<ChainWriter::Argument> arguments{loop, lanes};
  if (shifts) {
    arguments.emplace_back("shift");
  }
  chain_.add("vectorize", arguments);
  lanes_ = chain_.fresh_loop(loop + "_lane", "_lane");
  insert_after(loop, lanes_);
}

void LoopWriter::nest(const std::vector<std::string>& inner) {
  std::vector<std::string> wanted = order_;
  std::erase_if(wanted,
                [&](const std::string& loop) { return std::ranges::count(inner, loop) > 0; });
  wanted.insert(wanted.end(), inner.begin(), inner.end());
  // Lanes are innermost wherever they stand, so they alone are no reason to reorder.
  if (!lanes_.empty()) {
    std::erase(wanted, lanes_);
    std::vector<std::string> without_lanes = order_;
    std::erase(without_lanes, lanes_);
    if (wanted == without_lanes) {
      return;
    }
    wanted.push_back(lanes_);
  }
  const auto first = std::ranges::mismatch(wanted, order_).in1;
  if (first != wanted.end()) {
    chain_.add("reorder", {first, wanted.end()});
  }
  order_ = std::move(wanted);
}

std::string LoopWriter::fuse(const std::vector<std::string>& loops, const std::string& wanted) {
  std::string task = loops.front();
  for (size_t n = 1; n < loops.size(); ++n) {
    const std::string fused = n == 1 ? chain_.fresh_loop(wanted) : task;
    chain_.add("fuse", {task, loops[n], fused});
    std::erase(order_, loops[n]);
    *std::ranges::find(order_, task) = fused;
    task = fused;
  }
  return task;
}

std::string LoopWriter::share(const std::vector<std::string>& loops) {
  std::string task = fuse(loops, "task");
  chain_.add("parallel", {task});
  return task;
}

}  // namespace weft::autosched
