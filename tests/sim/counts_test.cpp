// Counts against values worked out by hand.
#include "tests/sim/simulated.h"

namespace weft::test {
namespace {

using sim::Space;

template <class... Arguments>
sim::KernelCounts counted(const Simulated& device, const char* name, Grid grid,
                          Arguments... arguments) {
  sim::start_counting();
  EXPECT_EQ(device.launch(name, grid, arguments...), "");
  return sim::stop_counting().total();
}

TEST(Counts, SectorsOfEachRequest) {
  Simulated device(
      R"(KERNEL gather(weft::Global<const f32> x, weft::Global<f32> y, i32 stride, i32 shift) {
    for (int i = 0; i < 3; ++i) {
      y[64 * i + threadIdx.x] = x[(64 * i + threadIdx.x) * stride + shift];
    }
  })");
  const gpu::Address x = device.upload(counting<float>(2000));
  const gpu::Address y = device.allocate(4 * 192);
  struct Row {
    int stride, shift, sectors, least_sectors;
  };
  for (const sim::Order order : all_orders) {
    sim::set_order(order);
    for (const Row row :
         {Row{1, 0, 4, 4}, {1, 1, 5, 4}, {2, 0, 8, 4}, {9, 0, 32, 4}, {0, 0, 1, 1}}) {
      const sim::KernelCounts counts =
          counted(device, "gather", {1, 64}, x, y, row.stride, row.shift);
      const sim::Traffic reads = counts.traffic(Space::Global, "x");
      EXPECT_EQ(reads.requests, 6);
      EXPECT_EQ(reads.bytes, 4 * 192);
      EXPECT_EQ(reads.sectors, 6 * row.sectors);
      EXPECT_EQ(reads.least_sectors, 6 * row.least_sectors);
      EXPECT_EQ(counts.traffic(Space::Global, "y").coalescing(), 1);
    }
  }
}

TEST(Counts, BankConflictsOfEachPhase) {
  const Simulated device(R"(
#define TILE weft::Shared<u16> tile = weft::shared<u16>(0, 4096); u16 v[8];
KERNEL by_2(i32 stride) { TILE v[0] = tile[threadIdx.x * stride / 2]; }
KERNEL by_4(i32 stride) { TILE weft::load_aligned<2>(v, tile + threadIdx.x * stride / 2); }
KERNEL by_8(i32 stride) { TILE weft::load_aligned<4>(v, tile + threadIdx.x * stride / 2); }
KERNEL by_16(i32 stride) { TILE weft::load_aligned<8>(v, tile + threadIdx.x * stride / 2); }
KERNEL by_rows(i32 stride) { TILE weft::load_matrices<2, false>(v, tile + threadIdx.x * stride / 2); })");
  struct Row {
    const char* kernel;
    int stride_bytes;
    int conflicts;
  };
  for (const Row row : {Row{"by_2", 2, 0},
                        {"by_4", 0, 0},
                        {"by_4", 4, 0},
                        {"by_4", 8, 1},
                        {"by_4", 128, 31},
                        {"by_4", 132, 0},
                        {"by_8", 8, 0},
                        {"by_8", 16, 2},
                        {"by_16", 16, 0},
                        {"by_16", 32, 4},
                        {"by_16", 144, 0},
                        {"by_rows", 128, 14},
                        {"by_rows", 80, 0}}) {
    const sim::KernelCounts counts = counted(device, row.kernel, {1, 32, 8192}, row.stride_bytes);
    EXPECT_EQ(counts.traffic(Space::Shared).bank_conflicts, row.conflicts)
        << row.kernel << " " << row.stride_bytes;
    EXPECT_EQ(counts.traffic(Space::Shared).requests, 1);
  }
}

TEST(Counts, InstructionsCopiesAndTheBusiestThread) {
  Simulated device(R"(KERNEL uneven(weft::Global<const i32> x) {
    f32 c[4] = {};
    f16 a[8] = {};
    weft::mma(c, a, a);
    __syncthreads();
    __syncwarp();
    for (int i = weft::shuffle_xor<i32>(~0u, threadIdx.x, 1) == 0 ? -72 : 0; i < 1; ++i) {
      c[0] += x[0];
    }
  })");
  sim::start_counting();
  const gpu::Address x = device.upload<int>({1, 2});
  EXPECT_EQ(device.launch("uneven", {1, 128}, x), "");
  EXPECT_EQ(device.launch("uneven", {1, 128}, x), "");
  device.download<int>(x, 1);
  const sim::Counts counts = sim::stop_counting();
  EXPECT_THAT(to_string(counts),
              testing::StartsWith(
                  "uneven\n"
                  "  launches 2, blocks 2, threads 256; the busiest thread did 36% of the work\n"
                  "  grid barriers 0, block barriers 2, warp barriers 8, shuffles 8, mma 8\n"));
  EXPECT_EQ(counts.total().busiest_work, 2 * 73);
  EXPECT_EQ(counts.total().work, 2 * 200);
  EXPECT_EQ(counts.total().sites.at(0).code, "c[0] += x[0];");
  EXPECT_EQ(counts.to_device.bytes, 8);
  EXPECT_EQ(counts.to_host.bytes, 4);
}

}  // namespace
}  // namespace weft::test
