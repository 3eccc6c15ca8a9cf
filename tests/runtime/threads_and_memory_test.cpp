#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <omp.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <thread>
#include <vector>

#include "runtime/abi.h"

namespace {

using testing::Each;
using testing::HasSubstr;

constexpr float long_loop = 1e9F;

using RangeBody = std::function<int32_t(int64_t begin, int64_t end)>;

/// Runs a loop as generated code does.
int32_t parallel(int64_t begin, int64_t end, float nanoseconds, RangeBody body) {
  const auto worker = [](void* closure, weft_rt_work* work) -> int32_t {
    std::array<int64_t, 2> range{};
    while (weft_rt_next(work, range.data()) != 0) {
      EXPECT_LT(range[0], range[1]);
      if (const int32_t status = (*static_cast<RangeBody*>(closure))(range[0], range[1])) {
        return status;
      }
    }
    return 0;
  };
  return weft_rt_parallel(worker, &body, begin, end, nanoseconds);
}

std::vector<int> visits(int64_t begin, int64_t count, float nanoseconds) {
  std::vector<std::atomic<int>> seen(count);
  parallel(begin, begin + count, nanoseconds, [&](int64_t from, int64_t to) {
    for (int64_t i = from; i < to; ++i) {
      ++seen.at(i - begin);
    }
    return 0;
  });
  return {seen.begin(), seen.end()};
}

/// A serial loop is handed its whole range at once.
bool runs_serially(float nanoseconds) {
  std::atomic<int> ranges = 0;
  parallel(0, 1000, nanoseconds, [&](int64_t, int64_t) { return ++ranges, 0; });
  return ranges == 1;
}

class Parallel : public testing::Test {
  void SetUp() override { omp_set_num_threads(3); }
  void TearDown() override { weft_set_team(nullptr); }
};

TEST_F(Parallel, RunsEachIterationOnceWithAnyTeam) {
  for (const int threads : {1, 2, 3, 7}) {
    omp_set_num_threads(threads);
    for (const int64_t count : {0, 1, 2, 5, 64, 5003}) {
      for (const float nanoseconds : {0.0F, 9000.0F, INFINITY, NAN}) {
        EXPECT_THAT(visits(-3, count, nanoseconds), Each(1)) << threads << " " << count;
      }
    }
  }
}

TEST_F(Parallel, CoversTheWidestRange) {
  std::atomic<uint64_t> total = 0;
  parallel(INT64_MIN, INT64_MAX, long_loop, [&](uint64_t from, uint64_t to) {
    total += to - from;
    return 0;
  });
  EXPECT_EQ(total, UINT64_MAX);
}

TEST_F(Parallel, SharesOnlyLoopsThatAreLongEnough) {
  EXPECT_TRUE(runs_serially(1000));
  EXPECT_FALSE(runs_serially(long_loop));
  omp_set_num_threads(1);
  EXPECT_TRUE(runs_serially(long_loop));
}

TEST_F(Parallel, RunsNestedLoopsSerially) {
  EXPECT_EQ(parallel(0, 8, long_loop, [](int64_t, int64_t) { return !runs_serially(long_loop); }),
            0);
#pragma omp parallel
  EXPECT_TRUE(runs_serially(long_loop));
}

/// Runs `body` while a team stands by.
int32_t with_team(std::function<int32_t()> body) {
  const auto worker = [](void* closure, weft_rt_work* /*unused*/) {
    return (*static_cast<std::function<int32_t()>*>(closure))();
  };
  return weft_rt_team(worker, &body, 0, 1, long_loop);
}

TEST_F(Parallel, AKeptTeamIsStartedOnceForManyLoops) {
  int starts = 0;
  // Its members run one after another, the last first, so none may wait for another.
  const weft_team team{.start =
                           [](void* user, int threads, void (*member)(void*, int), void* shared) {
                             ++*static_cast<int*>(user);
                             while (threads-- > 0) {
                               member(shared, threads);
                             }
                           },
                       .threads = 4,
                       .user = &starts};
  for (const weft_team* custom : {static_cast<const weft_team*>(nullptr), &team}) {
    weft_set_team(custom);
    const int32_t status = with_team([] {
      for (int step = 0; step < 200; ++step) {
        EXPECT_THAT(visits(0, 2 + step % 9, long_loop), Each(1));
      }
      return parallel(0, 9, long_loop, [](int64_t, int64_t) { return WEFT_OUT_OF_RANGE; });
    });
    EXPECT_EQ(status, WEFT_OUT_OF_RANGE);
  }
  EXPECT_EQ(starts, 1);
}

TEST_F(Parallel, RunsSeriallyInAForkedChild) {
  ASSERT_FALSE(runs_serially(long_loop));
  const pid_t child = fork();
  if (child == 0) {
    _exit(runs_serially(long_loop) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

TEST_F(Parallel, BringsAWorkersErrorToTheCaller) {
  const weft_team elsewhere{[](void*, int threads, void (*member)(void*, int), void* loop) {
                              for (int thread = 0; thread < threads; ++thread) {
                                std::thread(member, loop, thread).join();
                              }
                            },
                            4, nullptr};
  weft_set_team(&elsewhere);
  const int32_t status = parallel(0, 100, long_loop, [](int64_t from, int64_t to) {
    const std::array<int64_t, 2> values{77, -5};
    const bool fails = from <= 77 && 77 < to;
    return fails ? weft_rt_fail(WEFT_OUT_OF_RANGE, "row \0 has \0 (100%s)", 2, values.data()) : 0;
  });
  EXPECT_EQ(status, WEFT_OUT_OF_RANGE);
  EXPECT_STREQ(weft_error_message(), "row 77 has -5 (100%s)");
}

TEST_F(Parallel, StartsAThreadOnItsOwnShareAndThenSteals) {
  const weft_team only_second{
      [](void*, int, void (*member)(void*, int), void* loop) { member(loop, 1); }, 4, nullptr};
  weft_set_team(&only_second);
  std::vector<int64_t> order;
  parallel(0, 400, long_loop, [&](int64_t from, int64_t to) {
    for (int64_t i = from; i < to; ++i) {
      order.push_back(i);
    }
    return 0;
  });
  ASSERT_EQ(order.size(), 400);
  for (int i = 0; i < 100; ++i) {
    EXPECT_EQ(order[i], 100 + i);
  }
}

TEST(Errors, BelongToTheirThreadAndAreCutToFit) {
  const std::string endless(10000, 'x');
  weft_rt_fail(1, endless.c_str(), 0, nullptr);
  std::thread([] { EXPECT_STREQ(weft_error_message(), ""); }).join();
  EXPECT_EQ(weft_error_message(), endless.substr(0, 2047));
}

TEST(Scratch, IsAlignedAndReused) {
  for (const int64_t bytes : {0, 1, 1000, 100000, 5 << 20}) {
    void* first = weft_rt_allocate(bytes);
    ASSERT_NE(first, nullptr);
    EXPECT_EQ(reinterpret_cast<uintptr_t>(first) % 64, 0);
    std::memset(first, 1, bytes);
    weft_rt_free(first);
    void* second = weft_rt_allocate(bytes);
    EXPECT_EQ(second, first);
    weft_rt_free(second);
  }
}

TEST(Scratch, NeverHandsOutALiveBlock) {
  for (int round = 0; round < 3; ++round) {
    std::vector<int*> blocks;
    for (int i = 0; i < 100; ++i) {
      blocks.push_back(static_cast<int*>(weft_rt_allocate(4 + i * 97 % 3000)));
      *blocks.back() = i;
    }
    for (int i = 0; i < 100; ++i) {
      EXPECT_EQ(*blocks[i], i);
      weft_rt_free(blocks[i]);
    }
  }
}

TEST(Scratch, RefusesAbsurdSizes) {
  for (const int64_t bytes : {int64_t{-1}, int64_t{1} << 55, INT64_MAX}) {
    EXPECT_EQ(weft_rt_allocate(bytes), nullptr);
    EXPECT_THAT(weft_error_message(), HasSubstr("out of memory"));
  }
}

TEST(Scratch, GoesBackToTheAllocatorThatItCameFrom) {
  int live = 0;
  const weft_allocator counting{[](void* user, size_t bytes, size_t alignment) {
                                  ++*static_cast<int*>(user);
                                  return std::aligned_alloc(alignment, bytes);
                                },
                                [](void* user, void* memory) {
                                  --*static_cast<int*>(user);
                                  std::free(memory);
                                },
                                &live};
  weft_set_allocator(&counting);
  void* memory = weft_rt_allocate(128);
  weft_set_allocator(nullptr);
  EXPECT_EQ(live, 1);
  weft_rt_free(memory);
  EXPECT_EQ(live, 0);
}

}  // namespace
