// Writes the chain of one stage for a GPU.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "autosched/gpu/task.h"
#include "autosched/nest/loop_writer.h"

namespace weft::autosched::gpu {

/// Of loops, outermost first. An empty name stands for a loop that was not needed.
using Names = std::vector<std::string>;

Names operator+(Names outer, const Names& inner);

struct Span {
  std::string loop;
  int64_t extent = 1;
};
using Spans = std::vector<Span>;

Spans spans_of(const Nest& nest, const Axes& axes);
Names names_of(const Spans& spans);

/// The part of the iterations that would be idle, if `extent` were rounded up to whole `tile`s.
double waste(int64_t extent, int64_t tile);

/// A power of two of threads for each span, and at most `threads` in all. Inner spans come first,
/// and take fewer only to waste less: but the innermost keeps `least`, if it is that long.
std::vector<int64_t> share_threads(const Spans& spans, int64_t threads, int64_t least = warp);

/// How one loop goes through a tile: `(copy * threads + thread) * run + place`. Neighbouring
/// threads thus have neighbouring runs, whatever else each of them does.
struct Cut {
  std::string loop;
  int64_t threads = 1;
  int64_t copies = 1;
  int64_t run = 1;

  int64_t span() const { return threads * copies * run; }
};
using Cuts = std::vector<Cut>;

/// Cuts whose tile is the spans, with runs of `vector` along the last.
Cuts cover(Spans spans, int64_t vector, int64_t threads);

/// Gives each thread neighbouring values of all loops but the last. They can then share loads, and
/// an edge cuts through the part of few threads.
Cuts with_adjacent_rows(Cuts cuts);

class Loops {
 public:
  explicit Loops(const schedule::Stage& stage) : chain_(stage), writer_(stage, chain_) {}
  Loops(const Loops&) = delete;
  Loops& operator=(const Loops&) = delete;

  Loops& add(const std::string& directive,
             const std::vector<ChainWriter::Argument>& arguments = {});
  /// Adds to the line that is printed above the chain.
  void because(const std::string& reason);
  /// A stage with nothing else to say is `compute_root()`.
  void append_to(schedule::Schedule& schedule);

  // Each of these splits off an inner loop and gives its name, unless `count` is 1. The outer part
  // keeps the name.
  std::string split(const std::string& loop, const std::string& suffix, int64_t count);
  std::string unroll(const std::string& loop, int64_t count);
  std::string threads(const std::string& loop, int64_t count);
  std::string lanes(const std::string& loop, int64_t count);
  /// The vector's loop needs no place among the others.
  void vectorize(const std::string& loop, int64_t count);

  /// Spreads at most `count` threads over the spans.
  Names threads(const Spans& spans, int64_t count);

  struct Tile {
    Names threads;
    Names copies;
  };
  /// The run of the last cut is a vector, and those of the others are unrolled.
  Tile tile(const Cuts& cuts);

  /// Makes one loop of those that are just outside `inner`.
  Span fuse(const Spans& spans, const Names& inner, const std::string& name);
  /// Makes these the innermost loops.
  void nest(Names loops);
  /// Nests the loops, and on a grid makes `outer` its blocks. Gives the innermost of those.
  std::string finish(const Team& team, Names outer, const Names& inner);

  ChainWriter& chain() { return chain_; }

 private:
  ChainWriter chain_;
  LoopWriter writer_;
  std::string reason_;
};

}  // namespace weft::autosched::gpu
