#include <gmock/gmock.h>

#include <map>
#include <numeric>
#include <vector>

#include <weft/sparse_view.h>

#include "runtime/sparse/arena.h"

namespace weft::runtime {
namespace {

constexpr int64_t lanes = 4;
using Rows = std::map<int64_t, std::vector<int32_t>>;

/// Its entries are numbered from 1, in both their coordinates and their values.
struct Matrix {
  explicit Matrix(const std::vector<int32_t>& lengths) : starts(lengths.size() + 1) {
    std::partial_sum(lengths.begin(), lengths.end(), starts.begin() + 1);
    entries.resize(starts.back());
    std::iota(entries.begin(), entries.end(), 1);
    descriptor = csr_view(std::ssize(lengths), starts.back() + 1, starts.back(), starts.data(),
                          entries.data(), entries.data())
                     .descriptor();
    descriptor.levels[0].count = std::ssize(lengths);
  }

  std::vector<int32_t> row(int64_t number) const {
    if (number < 0 || number + 1 >= std::ssize(starts)) {
      return {};
    }
    return {entries.begin() + starts[number], entries.begin() + starts[number + 1]};
  }

  std::vector<int32_t> starts;
  std::vector<int32_t> entries;
  weft_sparse descriptor{};
};

/// What the tasks visit, as generated code goes through them.
Rows visited(const Matrix& matrix, const weft_rt_bundles& bundles) {
  const auto at = [](const void* array, int64_t place) {
    return static_cast<const int32_t*>(array)[place];
  };
  Rows rows;
  for (int64_t place = 0; place < bundles.task_bundles[bundles.tasks] * lanes; ++place) {
    std::vector<int32_t>& row = rows[at(bundles.rows, place)];
    for (int64_t step = 0; step < at(bundles.lengths, place); ++step) {
      const int64_t slot = ((bundles.bundle_steps[place / lanes] + step) * lanes) + (place % lanes);
      EXPECT_EQ(at(bundles.coordinates, slot), at(bundles.values, slot));
      row.push_back(at(bundles.values, slot));
    }
  }
  for (int64_t place = bundles.task_rows[0]; place < bundles.task_rows[bundles.tasks]; ++place) {
    const int64_t row = bundles.lone_rows[place];
    std::ranges::copy(matrix.row(row), std::back_inserter(rows[row]));
  }
  return rows;
}

TEST(Bundles, HoldEachEntryOfTheirRangeOnceAndInOrder) {
  std::vector<int32_t> lengths;
  for (int32_t row = 0; row < 3001; ++row) {
    lengths.push_back(row % 97 == 0 ? row : row * row % 23);
  }
  const Matrix matrix(lengths);
  for (const auto& [begin, end] :
       {std::pair(0, 3001), {5, 8}, {-3, 9000}, {7, 2}, {-9, -4}, {4000, 4002}}) {
    weft_rt_arena arena;
    Rows expected;
    for (int row = begin; row < end; ++row) {
      expected[row] = matrix.row(row);
    }
    EXPECT_EQ(
        visited(matrix, *weft_rt_bundle_rows(&arena, &matrix.descriptor, begin, end, lanes, 1)),
        expected);
  }
}

TEST(Bundles, LeaveOutARowThatIsFarLongerThanTheRest) {
  const Matrix matrix({1, 2, 100000, 1, 3, 2, 0, 1, 4, 1, 1, 2, 2, 3, 1, 1, 2});
  weft_rt_arena arena;
  const weft_rt_bundles& bundles = *weft_rt_bundle_rows(&arena, &matrix.descriptor, 0, 17, 8, 1);
  EXPECT_EQ(bundles.task_bundles[bundles.tasks], 2);
  EXPECT_EQ(bundles.bundle_steps[2], 5);
  EXPECT_EQ(bundles.lone_rows[0], 2);
}

}  // namespace
}  // namespace weft::runtime
