#include "autosched/gpu/loops.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "ir/index/polynomial.h"

namespace weft::autosched::gpu {
namespace {

using ir::ceil_divide;

constexpr double tolerated_waste = 0.13;
constexpr ptrdiff_t grid_dimensions = 3;

}  // namespace

Names operator+(Names outer, const Names& inner) {
  outer.insert(outer.end(), inner.begin(), inner.end());
  return outer;
}

Spans spans_of(const Nest& nest, const Axes& axes) {
  Spans spans;
  for (const size_t a : axes) {
    spans.push_back({nest.axes[a].name, nest.axes[a].extent});
  }
  return spans;
}

Names names_of(const Spans& spans) {
  Names names;
  for (const Span& span : spans) {
    names.push_back(span.loop);
  }
  return names;
}

double waste(int64_t extent, int64_t tile) {
  return 1 - static_cast<double>(extent) / static_cast<double>(ceil_divide(extent, tile) * tile);
}

std::vector<int64_t> share_threads(const Spans& spans, int64_t threads, int64_t least) {
  std::vector<int64_t> counts(spans.size(), 1);
  int64_t further_out = 1;  // What the spans outside this one could take.
  for (const Span& span : spans) {
    further_out = std::min(further_out * power_of_two_above(span.extent), int64_t{1} << 30);
  }
  for (size_t n = spans.size(); n-- > 0; least = 1) {
    const int64_t whole = power_of_two_above(spans[n].extent);
    further_out = std::max<int64_t>(further_out / whole, 1);
    int64_t& count = counts[n] = std::min(threads, whole);
    while (count > least && count / 2 * further_out >= threads &&
           waste(spans[n].extent, count) > tolerated_waste) {
      count /= 2;
    }
    threads /= count;
  }
  return counts;
}

Cuts cover(Spans spans, int64_t vector, int64_t threads) {
  spans.back().extent = ceil_divide(spans.back().extent, vector);
  const std::vector<int64_t> counts = share_threads(spans, threads);
  Cuts cuts;
  for (size_t n = 0; n < spans.size(); ++n) {
    cuts.push_back({spans[n].loop, counts[n], ceil_divide(spans[n].extent, counts[n])});
  }
  cuts.back().run = vector;
  return cuts;
}

Cuts with_adjacent_rows(Cuts cuts) {
  for (Cut& cut : cuts | std::views::take(cuts.size() - 1)) {
    cut.run *= std::exchange(cut.copies, 1);
  }
  return cuts;
}

Loops& Loops::add(const std::string& directive,
                  const std::vector<ChainWriter::Argument>& arguments) {
  chain_.add(directive, arguments);
  return *this;
}

void Loops::because(const std::string& reason) {
  reason_ += (reason_.empty() ? "" : "; ") + reason;
}

void Loops::append_to(schedule::Schedule& schedule) {
  if (chain_.is_empty()) {
    chain_.add("compute_root");
  }
  chain_.because(reason_).append_to(schedule);
}

std::string Loops::split(const std::string& loop, const std::string& suffix, int64_t count) {
  return count > 1 ? writer_.split_off(loop, suffix, count) : "";
}

std::string Loops::unroll(const std::string& loop, int64_t count) {
  return count > 1 ? writer_.unroll(loop, count) : "";
}

std::string Loops::threads(const std::string& loop, int64_t count) {
  return count > 1 ? writer_.expand("gpu_threads", loop, "_thread", count) : "";
}

std::string Loops::lanes(const std::string& loop, int64_t count) {
  return count > 1 ? writer_.expand("gpu_lanes", loop, "_warp_lane", count) : "";
}

void Loops::vectorize(const std::string& loop, int64_t count) {
  if (count > 1) {
    writer_.vectorize(loop, count, false);
  }
}

Names Loops::threads(const Spans& spans, int64_t count) {
  const std::vector<int64_t> counts = share_threads(spans, count);
  Names names;
  for (size_t n = 0; n < spans.size(); ++n) {
    names.push_back(threads(spans[n].loop, counts[n]));
  }
  return names;
}

Loops::Tile Loops::tile(const Cuts& cuts) {
  Tile tile;
  for (const Cut& cut : cuts) {
    std::string run;
    if (&cut == &cuts.back()) {
      vectorize(cut.loop, cut.run);
    } else {
      run = unroll(cut.loop, cut.run);
    }
    tile.threads.push_back(threads(cut.loop, cut.threads));
    tile.copies.insert(tile.copies.end(), {unroll(cut.loop, cut.copies), run});
  }
  return tile;
}

Span Loops::fuse(const Spans& spans, const Names& inner, const std::string& name) {
  nest(names_of(spans) + inner);
  Span fused{writer_.fuse(names_of(spans), name)};
  for (const Span& span : spans) {
    fused.extent = std::min(fused.extent * span.extent, int64_t{1} << 31);
  }
  return fused;
}

void Loops::nest(Names loops) {
  std::erase(loops, "");
  writer_.nest(loops);
}

std::string Loops::finish(const Team& team, Names outer, const Names& inner) {
  nest(outer + inner);
  if (team.kind == Team::Grid && std::ssize(outer) > grid_dimensions) {
    const auto last = outer.end() - grid_dimensions;
    *last = writer_.fuse({outer.begin(), last + 1}, "batch");
    outer.erase(outer.begin(), last);
  }
  if (team.kind == Team::Grid && !outer.empty()) {
    add("gpu_blocks", {outer.begin(), outer.end()});
  }
  return outer.empty() ? "" : outer.back();
}

}  // namespace weft::autosched::gpu
