// The simulator reports each fault that a GPU would hide or crash on, in whatever order threads
// run.
#include <cmath>

#include "tests/sim/simulated.h"

namespace weft::test {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;

struct Case {
  const char* body;
  const char* report;  // A regular expression, or empty if the kernel is right.
  Grid grid{1, 64, 512};
};

/// Each body has an input `x`, an output `y` and a shared `tile`, of 128 elements each.
void expect_reports(const std::vector<Case>& cases) {
  std::string kernels;
  for (size_t i = 0; i < cases.size(); ++i) {
    kernels += "KERNEL case_" + std::to_string(i) +
               "(weft::Global<const i32> x, weft::Global<i32> y) {\n"
               "weft::Shared<i32> tile = weft::shared<i32>(0, 128);\n"
               "const int t = threadIdx.x;\n" +
               cases[i].body + "\n}\n";
  }
  Simulated device(kernels);
  for (size_t i = 0; i < cases.size(); ++i) {
    for (const sim::Order order : all_orders) {
      sim::set_order(order);
      const std::string name = "case_" + std::to_string(i);
      const std::string report =
          device.launch(name.c_str(), cases[i].grid, device.upload(counting<int>(128)),
                        device.upload(std::vector<int>(128)));
      if (*cases[i].report == 0) {
        EXPECT_EQ(report, "") << cases[i].body;
      } else {
        EXPECT_THAT(report, ContainsRegex(cases[i].report)) << cases[i].body;
      }
    }
  }
}

TEST(Faults, ARemovedBarrierIsReportedWithBothPlaces) {
  const std::string before = R"(KERNEL reverse(weft::Global<const f32> x, weft::Global<f32> y) {
  weft::Shared<f32> row = weft::shared<f32>(0, 64);
  row[threadIdx.x] = x[threadIdx.x];
)";
  const std::string after = "  y[threadIdx.x] = row[63 - threadIdx.x];\n}";
  const auto report = [](const std::string& kernel) {
    Simulated device(kernel);
    return device.launch("reverse", {1, 64, 256}, device.upload(counting<float>(64)),
                         device.allocate(256));
  };
  EXPECT_EQ(report(before + "  __syncthreads();\n" + after), "");
  EXPECT_THAT(
      report(before + after),
      testing::MatchesRegex(
          "kernel `reverse`, line [0-9]+, block \\(0, 0, 0\\), thread 32: race in shared "
          "memory: a write of `row\\[32\\]` meets a read by thread 31 on line [0-9]+, with no "
          "barrier between\n"
          " +[0-9]+ \\| row\\[threadIdx.x\\] = x\\[threadIdx.x\\];\n"
          " +[0-9]+ \\| y\\[threadIdx.x\\] = row\\[63 - threadIdx.x\\];"));
}

TEST(Faults, Races) {
  constexpr Grid two_blocks{2, 32, 512};
  expect_reports({
      {"tile[0] = t;", "race in shared memory: a write .* meets a write"},
      {"y[0] = t;", "race in global memory"},
      {"tile[0] = 5; y[t] = tile[0];", ""},
      {"tile[0] = 5; __syncwarp(); y[t] = tile[0];", ""},
      {"tile[0] = 5; tile[0] = 6;", "race"},
      {"tile[t] = t; __syncthreads(); y[t] = tile[63 - t]; tile[t] = 99;", "race"},
      {"tile[0] = 1; __syncthreads(); y[t] = tile[0]; __syncwarp(); if (t == 63) tile[0] = 2;",
       "race"},
      {"tile[t] = t; __syncwarp(); y[t] = tile[t ^ 31];", ""},
      {"tile[t] = t; __syncwarp(); y[t] = tile[t ^ 32];", "race"},
      {"tile[t] = t; __syncwarp(15u << (t & 28)); y[t] = tile[t ^ 3];", ""},
      {"tile[t] = t; __syncwarp(15u << (t & 28)); y[t] = tile[t ^ 4];", "race"},
      {"tile[t] = t; weft::shuffle<i32>(~0u, t, 0); y[t] = tile[t ^ 1];", "race"},
      {"y[t] = t + 1; __syncthreads(); y[64 + t] = y[63 - t];", ""},
      {"weft::Shared<u8> bytes = weft::shared<u8>(0, 64); bytes[t] = t;", ""},
      {"weft::Shared<u8> bytes = weft::shared<u8>(0, 512); bytes[4 * t] = t; y[t] = tile[t ^ 1];",
       "race"},
      {"y[t] = blockIdx.x + 1;", "global memory: .* of block \\([01], 0, 0\\)", two_blocks},
      {"y[t] = 1; __syncthreads(); y[32 + t] = y[31 - t];", "", two_blocks},
      {"y[blockIdx.x] = 1; __syncthreads(); tile[t] = y[1 - blockIdx.x];", "race", two_blocks},
      {"tile[t] = blockIdx.x;", "", two_blocks},
      {"weft::atomic_add<i32>(y, 1);", "", two_blocks},
      {"weft::atomic_add<i32>(y, 1); __syncthreads(); tile[t] = y[0];", "race.*atomic", two_blocks},
      {"tile[0] = 0; weft::atomic_add<i32>(tile, 1);", "race.*atomic"},
  });
}

TEST(Faults, AsynchronousCopiesLandOnlyAtTheirWait) {
#define COPY "weft::copy_async<2>(tile + 2 * t, x + 2 * t); "
#define COMMIT "weft::commit_copies(); "
#define WAIT "weft::wait_for_copies(); "
  constexpr const char* early = "meets an asynchronous copy by thread [0-9]+ .* before its wait";
  expect_reports({
      {COPY COMMIT WAIT "y[t] = tile[2 * t];", ""},
      {COPY COPY COMMIT WAIT "__syncthreads(); y[t] = tile[t];", ""},
      {COPY COMMIT "__syncthreads(); y[t] = tile[t];", early},
      {COPY WAIT "y[t] = tile[2 * t];", early},
      {COPY COMMIT "tile[2 * t] = 0;", early},
      {COPY COMMIT "__syncthreads();" WAIT "y[t] = tile[t];", "race"},
      {"y[t] = tile[127 - t];" COPY, "race"},
      {"weft::copy_async<2>(tile + 1, x);", "misaligned address: an asynchronous copy"},
      {"weft::copy_async<1>(y, x);", "must go from global to shared"},
  });
#undef COPY
#undef COMMIT
#undef WAIT
}

TEST(Faults, DivergentBarriers) {
#define FRAGMENTS "f32 c[4] = {}; f16 a[8] = {}; "
  constexpr Grid cooperative{2, 32, 512, true};
  expect_reports({
      {"if (t < 32) __syncthreads();",
       "divergent barrier.*`__syncthreads`, but thread 32 has ended"},
      {"if (t < 5) __syncthreads();\nelse __syncthreads();",
       "but thread [0-9]+ waits at .* on line"},
      {"if (t == 0) __syncwarp(); __syncthreads();",
       "`__syncwarp`.* thread 1 waits at `__syncthreads`"},
      {"if (t % 32 < 2) __syncwarp(t % 32 == 0 ? 3 : 7);",
       "mask 0x00000003, but .* mask 0x00000007"},
      {"if (t % 32 < 7) __syncwarp();", ""},
      {"__syncwarp(1);", "leaves out the lane that calls it"},
      {"if (t % 32 < 16) weft::shuffle_xor<i32>(0xffff, t, 16);",
       "reads lane [0-9]+, which takes no part"},
      {FRAGMENTS "if (t != 9) weft::mma(c, a, a);", "`mma`, but thread 9 has ended"},
      {FRAGMENTS "if (t < 9) weft::mma(c, a, a);\nelse weft::mma(c, a, a);",
       "thread 9 waits at `mma`"},
      {FRAGMENTS "weft::mma(c, a, a);", "needs a whole warp", {1, 1, 512}},
      {"weft::grid_barrier(weft::reinterpret<u32>(y));", "needs a cooperative launch"},
      {"if (blockIdx.x == 0) weft::grid_barrier(weft::reinterpret<u32>(y));", "one has ended",
       cooperative},
      {"weft::grid_barrier(weft::reinterpret<u32>(x));", "not set to zero", cooperative},
  });
#undef FRAGMENTS
}

TEST(Faults, BadAccesses) {
  expect_reports({
      {"y[t] = x[t + 65];", "thread 63: out of range: a read of 4 bytes at `x\\[128\\]`.* 0..128"},
      {"y[t - 1] = 0;", "thread 0: out of range: a write of 4 bytes at `y\\[-1\\]`"},
      {"y[1LL << 45] = 0;", "out of range"},
      {"weft::Shared<i32> part = weft::shared<i32>(16, 4); part[4] = 0;", "`part\\[4\\]`.* 0..4"},
      {"weft::Shared<i32> part = weft::shared<i32>(16, 128);", "`part` ends at byte 528"},
      {"i32 v[4]; weft::load_aligned<4>(v, x + 2);",
       "misaligned.* 8 bytes past a multiple of 16\n.*load_aligned"},
      {"i32 v[4]; weft::load_vector<4>(v, x + 125);", "out of range.*\n.*load_vector"},
      {"u16 v[2]; weft::load_matrices<1, false>(v, tile + 1);", "misaligned"},
      {"u16 v[2]; weft::load_matrices<1, false>(v, y);", "only shared memory"},
      {"weft::atomic_max<i32>(y + 128, 1);", "out of range: an atomic update"},
      {"i32 own[4] = {};\nown[x[3]] = 1;\ny[t] = own[x[0]];",
       "private array.*\n.*own\\[x\\[3\\]\\] = 1"},
      {"y[t] = 7 / (x[0] - 1);", "divided by zero"},
  });
}

TEST(Faults, AMissingCopyShows) {
  Simulated device(R"(KERNEL twice(weft::Global<const f32> x, weft::Global<f32> y) {
    y[threadIdx.x] = 2 * x[threadIdx.x];
  }
  KERNEL unset(weft::Global<f32> y) {
    y[blockIdx.x] = weft::shared<f32>(0, 1)[0];
    weft::shared<f32>(0, 1)[0] = 1;
  })");
  const std::vector<float> host(32, 1);
  const gpu::Address x = device.allocate(128);
  const gpu::Address y = device.allocate(128);
  EXPECT_THAT(device.launch("twice", {1, 32}, host.data(), y), HasSubstr("`x` is a host pointer"));
  EXPECT_THAT(device.launch("twice", {1, 32}, nullptr, y), HasSubstr("`x` is a null pointer"));
  EXPECT_THAT(device.launch("twice", {1, 32}, x, y),
              HasSubstr("a copy to the device may be missing"));

  EXPECT_EQ(report_of(driver.copy_to_device(x, host.data(), 64, nullptr)), "");
  EXPECT_EQ(device.launch("twice", {1, 32}, x, y), "");
  EXPECT_THAT(device.download<float>(y, 16), Each(2));
  EXPECT_THAT(device.download<float>(y + 64, 16), Each(testing::IsNan()));

  EXPECT_EQ(device.launch("unset", {2, 1, 4}, y), "");
  EXPECT_THAT(device.download<float>(y, 2), Each(testing::IsNan()));

  gpu::Address freed = 0;
  EXPECT_EQ(report_of(driver.allocate(&freed, 128)), "");
  EXPECT_EQ(report_of(driver.free(freed)), "");
  EXPECT_THAT(device.launch("twice", {1, 32}, x, freed), HasSubstr("freed memory"));
}

}  // namespace
}  // namespace weft::test
