#include "mttkrp.h"
#include "sparse_harness.h"

namespace {

/// A tensor of rank 3 in CSF: the arrays of its three compressed levels.
class Csf {
 public:
  /// Appends slice `i`, which must come after those so far.
  void append(int i, const app::Rows& slice) {
    for (int j = 0; j < std::ssize(slice); ++j) {
      for (const auto& [k, value] : slice[j]) {
        coordinates_[2].push_back(k);
        values_.push_back(static_cast<float>(value));
      }
      close_node(1, j);
    }
    close_node(0, i);
  }

  double entries() const { return static_cast<double>(values_.size()); }

  weft::SparseView<float, 3> view(const std::array<int64_t, 3>& shape) const {
    weft_sparse tensor{.dtype = weft::dtype_of<float>(),
                       .index_bits = 32,
                       .ndim = 3,
                       .level_count = 3,
                       .values = values_.data()};
    for (int level = 0; level < 3; ++level) {
      tensor.shape[level] = shape[level];
      tensor.levels[level] = {.kind = WEFT_COMPRESSED,
                              .dimension = level,
                              .count = std::ssize(coordinates_[level]),
                              .starts = level == 0 ? nullptr : ends_[level - 1].data(),
                              .coordinates = coordinates_[level].data()};
    }
    return weft::SparseView<float, 3>(tensor);
  }

 private:
  /// Adds a node to `level` for the children that have none yet, if there are any.
  void close_node(int level, int coordinate) {
    const auto end = static_cast<int32_t>(coordinates_[level + 1].size());
    if (end > ends_[level].back()) {
      ends_[level].push_back(end);
      coordinates_[level].push_back(coordinate);
    }
  }

  std::array<std::vector<int32_t>, 2> ends_ = {{{0}, {0}}};  // The starts of the level below.
  std::array<std::vector<int32_t>, 3> coordinates_;
  std::vector<float> values_;
};

}  // namespace

int main() {
  const int slices = 1000;
  const int rows = 300;
  const int columns = 2000;
  const int rank = 35;
  const auto b = app::random_buffer<float>({rows, rank}, -1, 1, 1);
  const auto c = app::random_buffer<float>({columns, rank}, -1, 1, 2);
  weft::Buffer<float> a({slices, rank});

  Csf x;
  weft::Buffer<double> expected({slices, rank});
  for (int i = 0; i < slices; i += 1 + (i % 2)) {
    const app::Rows slice = app::random_rows(rows, columns, 1, i);
    x.append(i, slice);
    for (int j = 0; j < rows; ++j) {
      for (const auto& [k, value] : slice[j]) {
        for (int r = 0; r < rank; ++r) {
          expected(i, r) += value * b(j, r) * c(k, r);
        }
      }
    }
  }

  const double flops = 3 * x.entries() * rank;
  const auto call = [&] { mttkrp(x.view({slices, rows, columns}), b, c, a); };
  return app::check_and_time({"mttkrp 1000 x 300 x 2000, rank 35", 1e-5, flops, "GFLOP/s"}, call, a,
                             expected);
}
