#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <random>
#include <set>
#include <thread>

#include <weft/sparse_view.h>

#include "runtime/sparse/arena.h"
#include "runtime/sparse/walk.h"

namespace weft::runtime {
namespace {

using testing::HasSubstr;
using Point = std::vector<int64_t>;
using Points = std::vector<Point>;
using Contents = std::map<Point, uint32_t>;

constexpr uint32_t fill = 7;

uint32_t value_at(const Point& point) {
  return std::accumulate(point.begin(), point.end(), uint32_t{1},
                         [](uint32_t sum, int64_t index) { return 1000 * sum + index; });
}

Points random_points(const Point& shape, int count, std::mt19937_64& random) {
  std::set<Point> points;
  for (Point point(shape.size()); count > 0; --count) {
    std::ranges::transform(shape, point.begin(), [&](int64_t extent) { return random() % extent; });
    points.insert(point);
  }
  return {points.begin(), points.end()};
}

/// As generated code does it, with empty fibers too. Gives false if memory ran out.
bool append(weft_rt_assembly* assembly, std::span<const Point> points, int dimension) {
  weft_rt_fiber* fiber = nullptr;
  Point open;
  for (const Point& point : points) {
    Point line = point;
    line[dimension] = 0;
    if (line != std::exchange(open, line)) {
      weft_rt_open_fiber(assembly, Point(point.size()).data());
      fiber = weft_rt_open_fiber(assembly, line.data());
    }
    if (fiber == nullptr || (fiber->count == fiber->capacity && weft_rt_grow_fiber(fiber) != 0)) {
      return false;
    }
    with_index_type(assembly->tensor.index_bits, [&]<class Index>(Index) {
      static_cast<Index*>(fiber->coordinates)[fiber->count] = static_cast<Index>(point[dimension]);
    });
    static_cast<uint32_t*>(fiber->values)[fiber->count++] = value_at(point);
  }
  return true;
}

/// Each thread writes its own list of sixteenths of the points.
void append_in_threads(weft_rt_assembly* assembly, std::span<const Point> points, int dimension,
                       const std::vector<std::vector<int>>& sixteenths) {
  std::vector<std::jthread> threads;
  for (const std::vector<int>& share : sixteenths) {
    threads.emplace_back([=] {
      for (const int part : share) {
        const size_t begin = points.size() * part / 16;
        append(assembly, points.subspan(begin, points.size() * (part + 1) / 16 - begin), dimension);
      }
    });
  }
}

void expect_holds(const weft_sparse& tensor, const Points& points) {
  ASSERT_EQ(weft_sparse_validate(&tensor), WEFT_OK) << weft_error_message();
  Contents found;
  for_each_entry(tensor, [&](const int64_t* point, int64_t position) {
    if (const uint32_t value = static_cast<const uint32_t*>(tensor.values)[position];
        value != fill || levels_of(tensor).back().kind != WEFT_DENSE) {
      found[{point, point + tensor.ndim}] = value;
    }
  });
  Contents expected;
  for (const Point& point : points) {
    expected[point] = value_at(point);
  }
  EXPECT_TRUE(found == expected);
}

struct FormatCase {
  const char* format;
  Point shape;
  int count;
};

TEST(Assembly, GivesEveryFormatFromAnyOrderAndAnyThreads) {
  const std::vector<FormatCase> cases{
      {"c0", {500}, 90},
      {"b0", {70}, 30},
      {"d0 c1", {9, 9}, 0},
      {"d0 c1", {400, 300}, 25000},
      {"d1 c0", {40, 30}, 300},
      {"c0 c1", {1000000000, 1000000000}, 1000},
      {"c0 s1", {40, 30}, 300},
      {"c0 d1", {40, 30}, 20},
      {"h0 h1", {40, 30}, 300},
      {"b1 b0", {40, 30}, 50},
      {"d0/2 c1/4 d0%2 d1%4", {41, 30}, 100},
      {"c0/3 c1/3 b0%3 c1%3", {41, 31}, 0},
      {"c0 s1 s2", {9, 8, 7}, 200},
      {"c2 s0 d1", {9, 8, 7}, 40},
      {"d0 c1 s2", {9, 8, 7}, 200},
      {"c0 b1 h2", {9, 8, 7}, 100},
      {"c3 c1 c0 s2", {2000000000, 2, 2000000000, 2000000000}, 300},
  };
  const std::vector<std::vector<std::vector<int>>> teams{
      {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}},
      {{0, 1, 2, 3, 4, 5, 6, 7, 15, 14}, {8, 9, 10, 11, 12, 13}},
      {{0, 3, 6, 9, 12, 15}, {1, 4, 7, 10, 13}, {14, 11, 8, 5, 2, 3}},
  };
  std::mt19937_64 random(1);  // NOLINT(*-random-*, cert-*): the same cases on every run.
  weft_rt_arena arena;
  for (const auto& [format, shape, count] : cases) {
    Points points = random_points(shape, count, random);
    for (int trial = 0; trial < 6; ++trial) {
      SCOPED_TRACE(format + (", trial " + std::to_string(trial)));
      const int dimension = trial == 5 ? 0 : static_cast<int>(shape.size()) - 1;
      weft_rt_assembly* assembly = weft_rt_start_assembly(&arena, format, trial % 2 == 0 ? 32 : 64,
                                                          4, fill, shape.data(), dimension);
      if (trial == 3) {
        std::ranges::shuffle(points, random);
      }
      append_in_threads(assembly, points, dimension, teams[trial % 3]);
      ASSERT_EQ(weft_rt_finish_assembly(assembly, nullptr), WEFT_OK) << weft_error_message();
      expect_holds(*weft_rt_assembled(assembly), points);
      if (shape.size() == 2 && levels_of(assembly->tensor).back().kind != WEFT_DENSE) {
        expect_holds(*weft_rt_convert(&arena, weft_rt_assembled(assembly), "c1 c0", 32), points);
      }
      weft_rt_discard_assembly(assembly);
    }
  }
}

TEST(Assembly, KeepsOneThreadsOrderedEntriesWhereTheyWereWritten) {
  weft_rt_arena arena;
  const Point shape{3, 5};
  weft_rt_assembly* assembly = weft_rt_start_assembly(&arena, "d0 c1", 32, 4, 0, shape.data(), 1);
  append(assembly, Points{{0, 4}, {2, 1}}, 1);
  const weft_rt_fiber written = *weft_rt_open_fiber(assembly, shape.data());
  weft_sparse output{.dtype = dtype_of<float>()};
  ASSERT_EQ(weft_rt_finish_assembly(assembly, &output), WEFT_OK);
  EXPECT_EQ(output.values, written.values);
  EXPECT_EQ(output.levels[1].coordinates, written.coordinates);
  EXPECT_THAT(std::span(SparseView<float, 2>(output).starts(1), 4),
              testing::ElementsAre(0, 1, 1, 2));
  weft_sparse_release(&output);
  EXPECT_EQ(output.values, nullptr);
}

TEST(Assembly, RefusesWhatCannotBeStored) {
  weft_rt_arena arena;
  const Point shape{int64_t{1} << 40, int64_t{1} << 40};
  EXPECT_EQ(weft_rt_start_assembly(&arena, "c0 c1", 32, 4, 0, shape.data(), 1), nullptr);
  EXPECT_THAT(weft_error_message(), HasSubstr("too large for 32-bit indices"));
  weft_rt_assembly* assembly = weft_rt_start_assembly(&arena, "d0 d1", 64, 4, 0, shape.data(), 1);
  EXPECT_EQ(weft_rt_finish_assembly(assembly, nullptr), WEFT_OUT_OF_MEMORY);
}

TEST(Assembly, LeaksNothingWhereverMemoryRunsOut) {
  struct Ledger {
    int granted_left = 0;
    int live = 0;
  } ledger;
  const weft_allocator allocator{[](void* user, size_t bytes, size_t alignment) -> void* {
                                   auto& own = *static_cast<Ledger*>(user);
                                   if (own.granted_left-- <= 0) {
                                     return nullptr;
                                   }
                                   ++own.live;
                                   return std::aligned_alloc(
                                       alignment, (bytes + alignment - 1) / alignment * alignment);
                                 },
                                 [](void* user, void* memory) {
                                   --static_cast<Ledger*>(user)->live;
                                   std::free(memory);
                                 },
                                 &ledger};
  std::mt19937_64 random(2);  // NOLINT(*-random-*, cert-*)
  const Point shape{90, 90};
  const Points points = random_points(shape, 600, random);
  weft_set_allocator(&allocator);
  bool has_succeeded = false;
  for (int granted = 0; !has_succeeded && granted < 200; ++granted) {
    ledger.granted_left = granted;
    weft_sparse output{};
    {
      weft_rt_arena arena;
      weft_rt_assembly* assembly =
          weft_rt_start_assembly(&arena, "c1 h0", 32, 4, 0, shape.data(), 1);
      has_succeeded = assembly != nullptr && append(assembly, points, 1) &&
                      weft_rt_finish_assembly(assembly, &output) == WEFT_OK;
    }
    EXPECT_EQ(output.owner != nullptr, has_succeeded);
    weft_sparse_release(&output);
    EXPECT_EQ(ledger.live, 0) << granted;
  }
  weft_set_allocator(nullptr);
  EXPECT_TRUE(has_succeeded);
}

TEST(Lookup, AgreesWithALinearSearch) {
  std::mt19937_64 random(3);  // NOLINT(*-random-*, cert-*)
  const Point shape{6, 60};
  weft_rt_arena arena;
  weft_rt_assembly* assembly = weft_rt_start_assembly(&arena, "d0 h1", 32, 4, 0, shape.data(), 1);
  append(assembly, random_points({5, 60}, 130, random), 1);
  ASSERT_EQ(weft_rt_finish_assembly(assembly, nullptr), WEFT_OK);
  const weft_sparse* tensor = weft_rt_assembled(assembly);
  weft_sparse without_table = *tensor;
  without_table.levels[1].table = nullptr;
  const auto* starts = static_cast<int32_t*>(weft_rt_sparse_array(tensor, 1, WEFT_RT_STARTS));
  const auto* columns = static_cast<int32_t*>(weft_rt_sparse_array(tensor, 1, WEFT_RT_COORDINATES));
  for (int row = 0; row < 6; ++row) {
    const int32_t begin = starts[row];
    const int32_t end = starts[row + 1];
    for (int64_t wanted = -2; wanted < 62; ++wanted) {
      const int64_t first = std::lower_bound(columns + begin, columns + end, wanted) - columns;
      const int64_t exact = first < end && columns[first] == wanted ? first : -1;
      EXPECT_EQ(weft_rt_search32(columns, begin, end, wanted), first);
      EXPECT_EQ(weft_rt_gallop32(columns, begin, end, wanted), first);
      EXPECT_EQ(weft_rt_hash_find(tensor, 1, row, wanted), exact);
      EXPECT_EQ(weft_rt_hash_find(&without_table, 1, row, wanted), exact);
    }
  }
  EXPECT_EQ(weft_rt_hash_find(tensor, 1, -1, 0), -1);
  EXPECT_EQ(weft_rt_hash_find(tensor, 1, 6, 0), -1);
}

TEST(Workspace, DrainsInOrderAtEverySizeAndDensity) {
  std::mt19937_64 random(4);  // NOLINT(*-random-*, cert-*)
  weft_rt_arena arena;
  for (const int64_t size : {int64_t{1}, int64_t{40}, int64_t{300}, int64_t{5000}, int64_t{300000},
                             int64_t{1} << 25, int64_t{1} << 60}) {
    for (const int touches : {0, 2, 3, 4, 8, 8, 8, 15, 31, 40, 160, 200, 3000, 5}) {
      weft_rt_workspace* workspace = weft_rt_thread_workspace(&arena, 0, size, 8);
      ASSERT_NE(workspace, nullptr) << weft_error_message();
      auto* values = static_cast<int64_t*>(workspace->values);
      std::set<int64_t> keys;
      int64_t count = 0;
      for (int touch = 0; touch < touches; ++touch) {
        const auto key = static_cast<int64_t>(touch % 7 == 1 ? size - 1 : random() % size);
        const int64_t slot = weft_rt_workspace_slot(workspace, key);
        ASSERT_EQ(workspace->is_touched[slot] == 0, keys.insert(key).second);
        workspace->slots[count] = slot;
        count += std::exchange(workspace->is_touched[slot], 1) == 0 ? 1 : 0;
        values[slot] = key;
      }
      weft_rt_drain_workspace(workspace, count);
      ASSERT_TRUE(std::ranges::equal(std::span(workspace->keys, count), keys)) << size << touches;
      ASSERT_TRUE(std::ranges::equal(std::span(workspace->slots, count), keys, {},
                                     [&](int64_t slot) { return values[slot]; }));
    }
  }
  EXPECT_EQ(weft_rt_thread_workspace(&arena, 1, -1, 8), nullptr);
}

TEST(Validate, NamesTheFault) {
  using Indices = std::vector<int32_t>;
  const std::vector<float> values(3);
  const auto csr = [&](const Indices& starts, const Indices& columns) {
    const weft_sparse tensor =
        csr_view(2, 4, 3, starts.data(), columns.data(), values.data()).descriptor();
    return std::string(weft_sparse_validate(&tensor) == WEFT_OK ? "valid" : weft_error_message());
  };
  const auto coo = [&](
                       const Indices& rows, const Indices& columns,
                       const std::function<void(weft_sparse&)>& change = [](weft_sparse&) {}) {
    weft_sparse tensor = coo_view(2, 4, 3, rows.data(), columns.data(), values.data()).descriptor();
    change(tensor);
    return std::string(weft_sparse_validate(&tensor) == WEFT_OK ? "valid" : weft_error_message());
  };
  const auto changed = [&](const std::function<void(weft_sparse&)>& change) {
    return coo({0, 0, 1}, {1, 2, 0}, change);
  };
  const std::vector<std::pair<std::string, std::string>> cases{
      {csr({0, 2, 3}, {1, 3, 0}), "valid"},
      {csr({1, 2, 4}, {1, 3, 0}), "the sparse tensor has starts[0] = 1 in level 1"},
      {csr({0, 2, 2}, {1, 3, 0}), "a count of 3 in level 1, but its last start, starts[2], is 2"},
      {csr({0, 9, 3}, {0, 1, 2}), "has starts[1] = 9 in level 1, which is not between"},
      {csr({0, 2, 3}, {1, 4, 0}), "coordinates[1] = 4 in level 1, but they must be"},
      {csr({0, 2, 3}, {3, 1, 0}), "out of order in level 1: coordinates[1] = 1 follows 3"},
      {csr({0, 2, 3}, {1, 1, 0}), "one entry twice, at positions 0 and 1"},
      {csr({}, {1, 2, 0}), "null starts in level 1"},
      {coo({0, 0, 1}, {1, 2, 0}), "valid"},
      {coo({0, 1, 0}, {1, 2, 3}), "out of order in level 0"},
      {coo({0, 1, 1}, {1, 2, 2}), "one entry twice"},
      {changed([](weft_sparse& tensor) { tensor = {}; }), "holds no tensor"},
      {changed([](weft_sparse& tensor) { tensor.level_count = 99; }), "99 levels"},
      {changed([](weft_sparse& tensor) { tensor.index_bits = 16; }), "indices of 16 bits"},
      {changed([](weft_sparse& tensor) { tensor.shape[1] = -1; }), "extent -1 in dimension 1"},
      {changed([](weft_sparse& tensor) { tensor.values = nullptr; }), "null values"},
      {changed([](weft_sparse& tensor) { tensor.levels[1].dimension = 0; }), "for dimension 0"},
      {changed([](weft_sparse& tensor) { tensor.levels[0].kind = WEFT_DENSE; }), "a singleton"},
  };
  for (const auto& [message, expected] : cases) {
    EXPECT_THAT(message, HasSubstr(expected));
  }
}

}  // namespace
}  // namespace weft::runtime
