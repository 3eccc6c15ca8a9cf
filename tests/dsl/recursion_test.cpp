#include <algorithm>
#include <numeric>
#include <random>

#include "tests/dsl/errors.h"

namespace weft {
namespace {

TEST(Recursion, FollowsAShuffledChainAMillionDeep) {
  constexpr int count = 1'000'000;
  std::vector<int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, std::mt19937());
  Buffer<int32_t> parent({count});
  for (int depth = 0; depth < count; ++depth) {
    parent(order[depth]) = depth > 0 ? order[depth - 1] : -1;
  }
  const Function run = Kernel::parse(R"(kernel depths(parent: i32[N]) -> (h: i32[N, 2]) {
    h[n, j] = if parent[n] < 0 then 0 else h[parent[n], j] + i32(j) + 1
  })")
                           .jit();
  Buffer<int32_t> h({count, 2});
  run(parent, h);
  EXPECT_EQ(h(order.back(), 1), 2 * (count - 1));

  parent(order.front()) = order.back();
  EXPECT_THAT(error_of([&] { run(parent, h); }), testing::HasSubstr("depends on itself"));
}

}  // namespace
}  // namespace weft
