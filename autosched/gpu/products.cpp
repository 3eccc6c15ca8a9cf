#include "autosched/gpu/products.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace weft::autosched::gpu {
namespace {

/// Steps of the reduction in one unrolled body, which lets loads of neighbouring terms merge.
constexpr int64_t unrolled_terms = 8;

int64_t size_of(const Cuts& cuts, size_t first, size_t last) {
  int64_t size = 1;
  for (size_t n = first; n < last; ++n) {
    size *= cuts[n].span();
  }
  return size;
}

class ProductWriter {
 public:
  ProductWriter(Draft& draft, const Task& task, const Product& product, const ProductTile& tile)
      : draft_(draft),
        nest_(task.nest),
        product_(product),
        tile_(tile),
        loops_(draft.loops_of(task.stage())) {}

  /// Blocks, steps between barriers, threads, the terms of a step, and a thread's results.
  void write(const Team& team) {
    const Names inner = tile_.fragment_depth > 0 ? cut_for_tensor_cores() : cut_for_threads();
    if (steps_.size() > 1 &&
        std::ranges::all_of(product_.depth, [&](size_t a) { return is_rectangular(nest_, a); })) {
      steps_ = {loops_.fuse(steps_, inner, "step")};
    }
    const std::string block =
        loops_.finish(team, names_of(nest_, element_axes(nest_)), names_of(steps_) + inner);
    if (tile_.fragment_depth > 0) {
      loops_.add("tensorize", {inner.end() - 3, inner.end()});
    }
    explain();
    for (const Staging& staging : tile_.stagings) {
      Loops& copy = write_staging(draft_, *nest_.stage, staging,
                                  steps_.empty() ? block : steps_.back().loop, tile_.threads);
      if (tile_.is_double_buffered) {
        copy.add("double_buffer").because("the next tile is on its way meanwhile");
      }
    }
  }

 private:
  /// Gives the loops over the terms of one step, of which the last has `last` fewer to a part.
  Names cut_depth() {
    Names terms;
    for (const size_t a : product_.depth) {
      const Axis& axis = nest_.axes[a];
      if (axis.unknowns == 0 && axis.extent <= tile_.counts[a]) {
        terms.push_back(axis.name);
      } else {
        steps_.push_back({axis.name});
        terms.push_back(loops_.split(axis.name, "_term", tile_.counts[a]));
      }
    }
    return terms;
  }

  Names cut_for_threads() {
    const Loops::Tile elements = loops_.tile(tile_.cuts);
    Names terms = cut_depth();
    if (const int64_t count = tile_.counts[product_.depth.back()]; count > unrolled_terms) {
      terms.push_back(loops_.unroll(terms.back(), unrolled_terms));
    } else if (count > 1) {
      loops_.add("unroll", {terms.back()});
    }
    return elements.threads + terms + elements.copies;
  }

  Names cut_for_tensor_cores() {
    Names warps;
    Names copies;
    Names fragment;
    for (const Cut& cut : tile_.cuts) {
      if (cut.run > 1) {
        fragment.push_back(loops_.split(cut.loop, "_fragment", cut.run));
      }
      copies.push_back(loops_.unroll(cut.loop, cut.copies));
      warps.push_back(loops_.threads(cut.loop, cut.threads));
    }
    const Names terms = cut_depth();
    fragment.push_back(loops_.split(terms.back(), "_fragment", tile_.fragment_depth));
    loops_.add("unroll", {terms.back()});
    return warps + terms + copies + fragment;
  }

  void explain() {
    const Cut& rows = tile_.cuts[tile_.row_cuts - 1];
    const Cut& columns = tile_.cuts.back();
    loops_.because(
        fmt::format("a block takes {} x {} results, and each {} {} x {} of them",
                    size_of(tile_.cuts, 0, tile_.row_cuts),
                    size_of(tile_.cuts, tile_.row_cuts, tile_.cuts.size()),
                    tile_.fragment_depth > 0 ? "warp's tensor cores" : "thread's registers",
                    rows.copies * rows.run, columns.copies * columns.run));
  }

  Draft& draft_;
  const Nest& nest_;
  const Product& product_;
  const ProductTile& tile_;
  Loops& loops_;
  Spans steps_;
};

}  // namespace

Cuts write_product(Draft& draft, const Task& task) {
  const Product product = *find_product(task.nest);
  const ProductTile tile =
      draft.model.pick(task.stage(), "tile", ranked_tiles(draft.model, task, product));
  ProductWriter(draft, task, product, tile).write(task.team);
  return tile.cuts;
}

bool write_product_with_epilogue(Draft& draft, const Task& task, const Task& reader,
                                 const Axes& axes) {
  const Model& model = draft.model;
  const Product product = *find_product(task.nest);
  const std::vector<ProductTile> tiles = ranked_tiles(model, task, product, true);
  const Axes elements = element_axes(reader.nest);
  if (tiles.empty() || elements.empty() || axes[product.columns.back()] != elements.back()) {
    return false;
  }
  const ProductTile tile = model.pick(task.stage(), "tile", tiles);

  // With the same cuts, each thread finishes the elements that it has in its registers.
  Cuts cuts = tile.cuts;
  Spans spans;
  for (Cut& cut : cuts) {
    const size_t own =
        std::ranges::find(task.nest.axes, cut.loop, &Axis::name) - task.nest.axes.begin();
    cut.loop = reader.nest.axes[axes[own]].name;
    spans.push_back({cut.loop, cut.span()});
  }
  if (tile.fragment_depth > 0) {
    cuts = cover(spans, vector_width(model, reader.nest, elements.back()), tile.threads);
  }
  Loops& loops = draft.loops_of(reader.stage());
  const Loops::Tile inner = loops.tile(cuts);
  const std::string site =
      loops.finish(reader.team, names_of(reader.nest, elements), inner.threads + inner.copies);
  loops.because(
      fmt::format("it finishes each tile of `{}`, which need not be stored", task.stage().name));

  Loops& own = draft.loops_of(task.stage()).add("compute_at", {reader.stage().name, site});
  if (tile.fragment_depth > 0) {
    own.add("store_in", {"shared"});
  }
  ProductWriter(draft, task, product, tile).write({Team::Block, tile.threads});
  return true;
}

}  // namespace weft::autosched::gpu
