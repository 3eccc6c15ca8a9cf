#include "autosched/gpu/product_tiles.h"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "ir/index/polynomial.h"
#include "ir/traverse.h"
#include "schedule/tensor_cores.h"

namespace weft::autosched::gpu {
namespace {

using ir::ceil_divide;

/// With fewer rows or columns, one thread can hold them all and needs no shared memory.
constexpr double least_side = 9;
constexpr double least_depth = 4;
constexpr size_t offered_tiles = 6;
/// Rows of a staged operand that are this long are copied without a conflict of banks.
constexpr int64_t staged_row_bytes = 128;
constexpr int64_t most_partial_bytes = 256;  // In each thread, without tensor cores.

// What one multiprocessor of an H100 does in a cycle.
constexpr double scalar_terms = 128;
constexpr double tensor_bytes_of_terms = 4096;
constexpr double shared_bytes = 128;
constexpr double cached_bytes = 32;
/// It holds this much, and needs so many warps to hide the latency of its own work.
constexpr double shared_capacity = 227 << 10;
constexpr double wanted_warps = 8;
constexpr double barrier_cycles = 40;
/// Loading the first tiles and storing the results.
constexpr double block_cycles = 1000;

/// What each thread or warp holds of one side, and how many there are along it.
struct Share {
  int64_t workers = 1;
  int64_t copies = 1;
  int64_t run = 1;
};

class TileRanker {
 public:
  TileRanker(const Model& model, const Task& task, const Product& product, bool is_read_in_block)
      : model_(model),
        task_(task),
        nest_(task.nest),
        product_(product),
        is_read_in_block_(is_read_in_block) {}

  std::vector<ProductTile> run() {
    add_tensor_tiles();
    if (tiles_.empty()) {
      add_scalar_tiles();
    }
    std::ranges::stable_sort(tiles_, {}, &ProductTile::cycles);
    const auto alike = std::ranges::unique(tiles_, [](const ProductTile& a, const ProductTile& b) {
      return a.counts == b.counts && a.threads == b.threads;
    });
    tiles_.resize(std::min(tiles_.size() - alike.size(), offered_tiles));
    return std::move(tiles_);
  }

 private:
  /// Edges of unknown size need registers of their own, which the largest tiles do not leave.
  bool is_bounded() const { return are_bounded(nest_, element_axes(nest_)); }

  bool are_factors_contiguous(size_t axis) const {
    return std::ranges::all_of(product_.factors, [&](const Operand* factor) {
      return !has(factor->axes, axis) || factor->is_contiguous(axis);
    });
  }

  /// Staged rows are an odd number of vectors long, so eight in a row begin in different banks. If
  /// the threads of a warp have different rows of an operand, they therefore have at most eight.
  void add_scalar_tiles() {
    const bool has_row_runs = are_factors_contiguous(product_.rows.back());
    const bool has_column_runs = are_factors_contiguous(product_.columns.back());
    const int64_t vector =
        has_column_runs ? std::min<int64_t>(vector_width(model_, nest_, product_.columns.back()), 4)
                        : 1;
    const int64_t room = most_partial_bytes / (has_column_runs || is_bounded() ? 1 : 2);
    const std::vector<int64_t> blocks =
        task_.is_grid() ? std::vector<int64_t>{256, 128, 64} : std::vector{task_.team.threads};
    for (const auto& [height, width] : {std::pair(8, 8),
                                        {8, 4},
                                        {4, 8},
                                        {4, 4},
                                        {2, 8},
                                        {2, 4},
                                        {1, 8},
                                        {1, 4},
                                        {2, 2},
                                        {1, 1}}) {
      const int64_t run = std::min<int64_t>(vector, width);
      for (const int64_t threads : blocks) {
        for (const int64_t across : {16, 8}) {
          if (height * width * nest_.partial_bytes <= room && threads > across &&
              (has_column_runs || across == 8)) {
            add(has_row_runs ? Share{threads / across, 1, height}
                             : Share{threads / across, height, 1},
                {across, width / run, run}, 0);
          }
        }
      }
    }
  }

  void add_tensor_tiles() {
    const int64_t depth = tensor_core_depth();
    for (const auto& [height, width] : {std::pair(4, 8), {4, 4}, {2, 4}, {1, 4}, {1, 2}}) {
      for (const auto& [down, across] : {std::pair(2, 4), {4, 2}, {2, 2}, {1, 4}, {4, 1}}) {
        if (depth > 0 && (width < 8 || is_bounded()) &&
            (task_.is_grid() || down * across * warp == task_.team.threads)) {
          add({down, height, schedule::mma_rows}, {across, width, schedule::mma_columns}, depth);
        }
      }
    }
  }

  /// The terms of one `mma`, or 0 if the stage cannot use it.
  int64_t tensor_core_depth() const {
    const std::optional<schedule::MatrixOperands> operands = matrix_operands(*nest_.stage);
    const auto is_without = [&](const ir::Expr& operand, const Axes& side) {
      return !uses(operand, nest_.axes[side.back()].index);
    };
    const bool fits = operands && ((is_without(operands->first, product_.columns) &&
                                    is_without(operands->second, product_.rows)) ||
                                   (is_without(operands->second, product_.columns) &&
                                    is_without(operands->first, product_.rows)));
    return fits ? operands->depth() : 0;
  }

  /// Gives the number of workers.
  int64_t add_side(const Axes& axes, const Share& share, ProductTile& tile) const {
    Spans spans = spans_of(nest_, axes);
    spans.back().extent = ceil_divide(spans.back().extent, share.copies * share.run);
    const std::vector<int64_t> workers = share_threads(spans, share.workers, 1);
    int64_t total = 1;
    for (size_t n = 0; n < axes.size(); ++n) {
      const bool is_last = n + 1 == axes.size();
      tile.cuts.push_back(
          {spans[n].loop, workers[n], is_last ? share.copies : 1, is_last ? share.run : 1});
      tile.counts[axes[n]] = tile.cuts.back().span();
      total *= workers[n];
    }
    return total;
  }

  /// Takes about `terms` of them from the reducing axes, the contiguous one first.
  void set_depth(int64_t terms, ProductTile& tile) const {
    for (const size_t a : std::views::reverse(product_.depth)) {
      const Axis& axis = nest_.axes[a];
      const bool is_whole = axis.unknowns == 0 && axis.extent <= terms && tile.fragment_depth == 0;
      tile.counts[a] = is_whole ? axis.extent : std::min(terms, power_of_two_above(axis.extent));
      tile.counts[a] = a == product_.depth.back() ? std::max(tile.counts[a], tile.fragment_depth)
                                                  : tile.counts[a];
      terms = tile.fragment_depth > 0 ? 1 : power_of_two_above(terms / tile.counts[a]);
    }
  }

  int64_t wanted_depth() const {
    int64_t terms = 16;
    for (const Operand* factor : product_.factors) {
      if (factor->is_contiguous(product_.depth.back())) {
        terms = std::max(terms, staged_row_bytes / factor->bytes);
      }
    }
    return terms;
  }

  /// Gives the shared memory that a block needs.
  double set_stagings(ProductTile& tile) const {
    tile.stagings.clear();
    double bytes = 0;
    for (const Operand* factor : product_.factors) {
      if (can_stage(model_, task_, *factor)) {
        bytes +=
            tile.stagings.emplace_back(staging_of(model_, nest_, *factor, tile.counts)).bytes();
      }
    }
    tile.is_double_buffered = task_.is_grid() && steps(tile) > 1;
    // A stage that reads the results of tensor cores has other elements in each thread.
    const double results = is_read_in_block_ && tile.fragment_depth > 0
                               ? 1.05 * size(tile, product_.rows) * size(tile, product_.columns)
                               : 0;
    return bytes * (tile.is_double_buffered ? 2 : 1) + results * nest_.result().bytes;
  }

  void add(const Share& rows, const Share& columns, int64_t fragment_depth) {
    ProductTile tile{.counts = std::vector<int64_t>(nest_.axes.size(), 1),
                     .fragment_depth = fragment_depth};
    tile.threads = add_side(product_.rows, rows, tile);
    tile.row_cuts = tile.cuts.size();
    tile.threads *= add_side(product_.columns, columns, tile) * (fragment_depth > 0 ? warp : 1);
    const auto room = static_cast<double>(model_.request.target.gpu->max_shared_bytes) /
                      (task_.is_grid() ? 1 : 4);
    for (int64_t terms = std::max(wanted_depth(), 2 * fragment_depth);
         terms >= std::max<int64_t>(fragment_depth, 8); terms /= 2) {
      set_depth(terms, tile);
      if (const double bytes = set_stagings(tile); bytes <= room) {
        estimate(rows, columns, bytes, tile);
        tile.cycles *= terms < wanted_depth() ? 1.5 : 1;
        tiles_.push_back(std::move(tile));
        return;
      }
    }
  }

  static double size(const ProductTile& tile, const Axes& axes) {
    double count = 1;
    for (const size_t a : axes) {
      count *= static_cast<double>(tile.counts[a]);
    }
    return count;
  }

  double tiles_along(const ProductTile& tile, const Axes& axes) const {
    double count = 1;
    for (const size_t a : axes) {
      count *= static_cast<double>(ceil_divide(nest_.axes[a].extent, tile.counts[a]));
    }
    return count;
  }

  double steps(const ProductTile& tile) const { return tiles_along(tile, product_.depth); }

  /// The busiest multiprocessor's time. Arithmetic, shared memory and the L2 cache work at once.
  void estimate(const Share& rows, const Share& columns, double bytes, ProductTile& tile) const {
    const double warps = std::ceil(static_cast<double>(tile.threads) / warp);
    const double depth = size(tile, product_.depth);
    const auto height = static_cast<double>(rows.copies * rows.run);
    const auto width = static_cast<double>(columns.copies * columns.run);
    const double element = product_.factors.front()->bytes;
    const bool is_scalar = tile.fragment_depth == 0;
    // The lanes of a warp share what they load, so it takes half of the time that it would.
    const double loading =
        warps * (height + width) * element * (is_scalar ? warp / 2 : 1) / shared_bytes;
    const double computing =
        is_scalar ? warps * warp * height * width / scalar_terms * std::max(element / 4, 1.0)
                  : warps * height * width * element / tensor_bytes_of_terms;
    const double fetching =
        (size(tile, product_.rows) + size(tile, product_.columns)) * element / cached_bytes;
    const double step =
        depth * overlapped({computing + (is_scalar ? loading / 8 : 0), loading, fetching}) +
        barrier_cycles;

    tile.blocks = tiles_along(tile, element_axes(nest_));
    const double multiprocessors = task_.is_grid() ? model_.request.target.gpu->multiprocessors : 1;
    const double rounds = std::ceil(tile.blocks / multiprocessors);
    const double resident = std::min(rounds, std::floor(shared_capacity / (bytes + 1024)));
    const double stalling =
        std::pow(std::max(wanted_warps / (resident * warps), 1.0), task_.is_grid() ? 0.5 : 1);
    tile.cycles =
        rounds * (steps(tile) * step * stalling + (task_.is_grid() ? block_cycles / resident : 0));
  }

  const Model& model_;
  const Task& task_;
  const Nest& nest_;
  const Product& product_;
  bool is_read_in_block_;
  std::vector<ProductTile> tiles_;
};

}  // namespace

std::optional<Product> find_product(const Nest& nest) {
  const Axes elements = element_axes(nest);
  Product product{.depth = inner_axes(nest)};
  const auto is_unfit = [&](size_t a) {
    return !nest.axes[a].reduces || nest.axes[a].is_steered || nest.axes[a].scatters;
  };
  if (elements.size() < 2 || nest.keeps_order || points(nest, product.depth) < least_depth ||
      std::ranges::any_of(product.depth, is_unfit)) {
    return std::nullopt;
  }
  for (const Operand& operand : nest.operands) {
    if ((operand.axes & nest.reducing_axes()) != 0 && product.factors.size() < 64) {
      product.factors.push_back(&operand);
    }
  }
  const auto moved_by = [&](size_t axis) {
    uint64_t factors = 0;
    for (const Operand* factor : product.factors) {
      factors = factors << 1 | static_cast<uint64_t>(has(factor->axes, axis));
    }
    return factors;
  };
  const uint64_t of_columns = moved_by(elements.back());
  const auto row = std::ranges::find_if(std::views::reverse(elements), [&](size_t a) {
    return (moved_by(a) & ~of_columns) != 0 && (of_columns & ~moved_by(a)) != 0;
  });
  if (row == elements.rend()) {
    return std::nullopt;
  }
  for (const size_t a : elements) {
    if (moved_by(a) == of_columns || moved_by(a) == moved_by(*row)) {
      (moved_by(a) == of_columns ? product.columns : product.rows).push_back(a);
    }
  }
  if (std::min(points(nest, product.rows), points(nest, product.columns)) < least_side) {
    return std::nullopt;
  }
  const auto contiguous = std::ranges::find_if(product.factors, [&](const Operand* factor) {
    return std::ranges::any_of(product.depth, [&](size_t a) {
      return factor->is_contiguous(a) && !factor->is_contiguous(elements.back());
    });
  });
  product.depth =
      in_memory_order(nest, product.depth,
                      contiguous != product.factors.end() ? **contiguous : heaviest_operand(nest));
  return product;
}

std::vector<ProductTile> ranked_tiles(const Model& model, const Task& task, const Product& product,
                                      bool is_read_in_block) {
  return TileRanker(model, task, product, is_read_in_block).run();
}

}  // namespace weft::autosched::gpu
