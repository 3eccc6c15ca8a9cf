// The simulated driver refuses what NVIDIA's does, and runs threads in the order asked for.
#include <algorithm>
#include <thread>

#include "tests/sim/simulated.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

constexpr const char* take_tickets = R"(
KERNEL take_tickets(weft::Global<i32> next, weft::Global<i32> tickets) {
  tickets[blockIdx.x * blockDim.x + threadIdx.x] = atomicAdd(next, 1) + 1;
})";

TEST(SimulatedDriver, RunsThreadsInTheOrderAskedFor) {
  Simulated device(take_tickets);
  const auto tickets_in = [&](const char* order) {
    sim::set_order(sim::parse_order(order).value());
    const gpu::Address tickets = device.allocate(4 * 384);
    EXPECT_EQ(device.launch("take_tickets", {6, 64}, device.upload<int>({0}), tickets), "");
    return device.download<int>(tickets, 384);
  };
  const std::vector<int> ascending = counting<int>(384);
  EXPECT_EQ(tickets_in("forward"), ascending);
  EXPECT_EQ(tickets_in("reverse"), std::vector<int>(ascending.rbegin(), ascending.rend()));
  EXPECT_TRUE(std::ranges::is_permutation(tickets_in("1"), ascending));
  EXPECT_EQ(tickets_in("1"), tickets_in("1"));
  EXPECT_NE(tickets_in("1"), tickets_in("2"));
  for (const char* text : {"", "backward", "-1", "1x"}) {
    EXPECT_FALSE(sim::parse_order(text)) << text;
  }
}

TEST(SimulatedDriver, KeepsTheLimitsOfALaunch) {
  const Simulated device("KERNEL idle() {}");
  EXPECT_EQ(device.launch("idle", {2, 256, 48 << 10}), "");
  EXPECT_THAT(device.launch("idle", {0, 32}), HasSubstr("0 blocks along x"));
  EXPECT_THAT(device.launch("idle", {1, 288}), HasSubstr("288 threads in a block, but 1 to 256"));
  EXPECT_THAT(device.launch("idle", {1, 32, 50000}), HasSubstr("50000 bytes of shared memory"));
  const gpu::Function idle = device.function("idle");
  EXPECT_THAT(report_of(driver.launch(idle, 1, 65536, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr)),
              HasSubstr("along y"));

  constexpr auto shared_bytes = gpu::FunctionAttribute::MaxDynamicSharedBytes;
  EXPECT_EQ(driver.set_function_attribute(idle, shared_bytes, 1 << 20), gpu::Result::InvalidValue);
  EXPECT_EQ(driver.set_function_attribute(idle, shared_bytes, 100000), gpu::Result::Success);
  EXPECT_EQ(device.launch("idle", {8, 32, 100000, true}), "");
  EXPECT_THAT(device.launch("idle", {9, 32, 100000, true}), HasSubstr("9 cooperating blocks"));
}

TEST(SimulatedDriver, ChecksContextsMemoryAndModules) {
  gpu::Address address = 0;
  EXPECT_EQ(driver.allocate(&address, 16), gpu::Result::InvalidContext);
  Simulated device(take_tickets);
  EXPECT_EQ(driver.allocate(&address, 0), gpu::Result::InvalidValue);
  EXPECT_EQ(driver.allocate(&address, size_t{1} << 50), gpu::Result::OutOfMemory);

  std::array<char, 64> host{};
  address = device.allocate(16);
  EXPECT_THAT(report_of(driver.copy_to_host(host.data(), address + 8, 9, nullptr)),
              HasSubstr("9 bytes at offset 8 are outside their allocation of 16 bytes"));
  EXPECT_THAT(report_of(driver.fill(reinterpret_cast<gpu::Address>(host.data()), 0, 1, nullptr)),
              HasSubstr("a host pointer"));
  EXPECT_THAT(report_of(driver.free(address + 4)), HasSubstr("not the start"));
  gpu::Module module = nullptr;
  EXPECT_EQ(driver.load_module(&module, host.data()), gpu::Result::InvalidImage);

  gpu::Context other = nullptr;
  EXPECT_EQ(report_of(driver.retain_primary_context(&other, 1)), "");
  const gpu::Function function = device.function("take_tickets");
  EXPECT_EQ(report_of(driver.push_context(other)), "");
  const gpu::Address foreign = device.upload<int>({0});
  EXPECT_EQ(driver.launch(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr),
            gpu::Result::InvalidContext);
  EXPECT_EQ(report_of(driver.pop_context(nullptr)), "");
  EXPECT_THAT(device.launch("take_tickets", {}, foreign, address), HasSubstr("another device's"));
}

TEST(SimulatedDriver, ServesSeveralHostThreads) {
  Simulated device(R"(KERNEL count(weft::Global<i32> total) {
    __syncthreads();
    weft::atomic_add<i32>(total, 1);
  })");
  const gpu::Address total = device.upload<int>({0});
  const auto work = [&] {
    gpu::Context context = nullptr;
    driver.retain_primary_context(&context, 0);
    driver.push_context(context);
    for (int i = 0; i < 50; ++i) {
      EXPECT_EQ(device.launch("count", {2, 64}, total), "");
    }
  };
  std::thread other(work);
  std::thread(work).join();
  other.join();
  EXPECT_EQ(device.download<int>(total, 1)[0], 2 * 50 * 128);
}

}  // namespace
}  // namespace weft::test
