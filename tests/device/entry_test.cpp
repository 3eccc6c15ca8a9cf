// Calling a GPU kernel: its arguments, its stream and its prepared state.
#include <thread>

#include "runtime/gpu/call.h"
#include "tests/device/kernels.h"

namespace weft::test {
namespace {

using testing::ElementsAre;

namespace gpu = runtime::gpu;

/// It has a prepared buffer, and a temporary between two launches.
constexpr const char* weighted = R"(
  kernel weighted(x: f32[N], const w: f32[N], gain: f32 = 1) -> (y: f32[N]) {
    squares[n] = w[n] * w[n]
    scaled[n] = x[n] * squares[n]
    y[n] = scaled[N - 1 - n] * gain
  }
  schedule weighted {
    squares.prepare().parallel(n)
    scaled.compute_root().parallel(n)
    y.parallel(n)
  })";

class GpuEntry : public DeviceTest {
 protected:
  const Function function_ = Kernel::parse(weighted).jit("cuda-sim");
};

TEST_F(GpuEntry, QueuesAllItsWorkOnTheCallersStreamAndNeverWaits) {
  const DeviceArray<float> x({1, 2, 3});
  const DeviceArray<float> y({0, 0, 0});
  int stream = 0;
  sim::start_counting();
  function_.on_stream (&stream)(x.view(), x.view(), 2, y.view());
  const sim::Counts counts = sim::stop_counting();
  EXPECT_THAT(y.values(), ElementsAre(54, 16, 2));
  EXPECT_THAT(counts.streams, ElementsAre(&stream));
  EXPECT_EQ(counts.waits + counts.to_host.calls + counts.to_device.calls, 0);
}

TEST_F(GpuEntry, ThreadsShareAPreparedState) {
  const DeviceArray<float> w({1, 2, 3});
  const Function prepared = function_.prepare(w.view());
  sim::start_counting();
  {
    std::vector<std::jthread> threads;
    for (const float gain : {1, 2, 3, 4}) {
      threads.emplace_back([&, gain] {
        const DeviceArray<float> y({0, 0, 0});
        prepared(w.view(), gain, y.view());
        EXPECT_THAT(y.values(), ElementsAre(27 * gain, 8 * gain, gain));
      });
    }
  }
  EXPECT_EQ(sim::stop_counting().total().launches, 4 * 2);
}

TEST_F(GpuEntry, TakesEmptyTensorsWithNoMemory) {
  const DeviceView<float, 1> nothing(nullptr, {0});
  EXPECT_NO_THROW(function_(nothing, nothing, nothing));
}

TEST_F(GpuEntry, RefusesTensorsThatItCannotReach) {
  const DeviceArray<float> x({1, 2, 3, 4});
  const DeviceArray<float> y({0, 0});
  const DeviceView<float, 1> two(x.data(), {2});
  Buffer<float> on_host({2});
  EXPECT_THAT([&] { function_(on_host, two, y.view()); },
              fails_with(WEFT_BAD_ARGUMENT, "`x` is in the CPU's memory, but this kernel runs on"));
  EXPECT_THAT([&] { Kernel::parse(weighted).jit()(two, on_host, on_host); },
              fails_with(WEFT_BAD_ARGUMENT, "`x` is on a device of type 2"));
  EXPECT_THAT([&] { function_(two, two, DeviceView(y.data(), {2}, 1)); },
              fails_with(WEFT_BAD_ARGUMENT, "`y` is on CUDA device 1, but `w` is on device 0"));
  const DeviceView<float, 1> nowhere(x.data(), {2}, 7);
  EXPECT_THAT([&] { function_(nowhere, nowhere, nowhere); },
              fails_with(WEFT_DEVICE_ERROR, "there is no CUDA device 7"));
  EXPECT_THAT([&] { function_(two, two, two); }, fails_with(WEFT_BAD_ARGUMENT, "overlaps"));

  const int64_t stride = 2;
  weft_tensor strided = two.descriptor();
  strided.strides = &stride;
  EXPECT_THAT([&] { function_(strided, two, y.view()); },
              fails_with(WEFT_BAD_ARGUMENT, "`x` is strided"));
  EXPECT_THAT([&] { function_(two, strided, y.view()); },
              fails_with(WEFT_BAD_ARGUMENT, "`w` is strided"));
  EXPECT_THAT(y.values(), ElementsAre(0, 0));
}

TEST_F(GpuEntry, RunsOnASecondDeviceThatHasNoMemoryPools) {
  gpu::Call second(*gpu::Device::open(*weft_rt_simulated_driver(), 1), nullptr);
  std::vector<float> values{1, 2, 3};
  auto* x = static_cast<float*>(second.allocate(second.scratch, 6, sizeof(float), "x"));
  second.upload(x, values.data(), 3 * sizeof(float));
  function_(DeviceView(x, {3}, 1), DeviceView(x, {3}, 1), DeviceView(x + 3, {3}, 1));
  second.download(values.data(), x + 3, 3 * sizeof(float));
  EXPECT_EQ(second.end(WEFT_OK, false), WEFT_OK) << weft_error_message();
  EXPECT_THAT(values, ElementsAre(27, 8, 1));
}

TEST_F(GpuEntry, ReportsMemoryThatTheDeviceDoesNotHave) {
  const Function sum = Kernel::parse(R"(
    kernel total(x: f32[N], count: i64) -> (y: f32[N]) {
      let big: f32[count]
      big[i] = x[0]
      y[n] = sum[i](big[i])
    }
    schedule total { big.parallel(i)  y.parallel(n) })")
                           .jit("cuda-sim");
  const DeviceArray<float> x({1});
  const DeviceArray<float> y({0});
  EXPECT_THAT([&] { sum(x.view(), int64_t{1} << 44, y.view()); },
              fails_with(WEFT_OUT_OF_MEMORY, "bytes on the device for `big`"));
  sum(x.view(), 5, y.view());
  EXPECT_THAT(y.values(), ElementsAre(5));
}

class GpuSparseEntry : public DeviceTest {
 protected:
  const Function add_ = Kernel::parse(R"(
    kernel add(A: f64[M, N] as csr, B: f64[M, N] as csr) -> (C: f64[M, N] as csr) {
      C[i, j] = A[i, j] + B[i, j]
    }
    schedule add { C.parallel(i) })")
                            .jit("cuda-sim");
};

TEST_F(GpuSparseEntry, AResultStaysOnTheDeviceAndMayBeItsOwnSuccessorsInput) {
  // The indices are wider than declared.
  const DeviceArray<int64_t> starts({0, 1, 3});
  const DeviceArray<int64_t> columns({2, 0, 1});
  const DeviceArray<double> values({5, 6, 7});
  const auto a = on_device(csr_view(2, 3, 3, starts.data(), columns.data(), values.data()));
  SparseBuffer<double, 2> c;
  add_(a, a, c);
  add_(c, a, c);
  EXPECT_EQ(c.descriptor().device.device_type, WEFT_CUDA);
  EXPECT_THAT(DeviceArray<int32_t>::fetch(c.starts(1), 3), ElementsAre(0, 1, 3));
  EXPECT_THAT(DeviceArray<int32_t>::fetch(c.coordinates(1), c.count(1)), ElementsAre(2, 0, 1));
  EXPECT_THAT(DeviceArray<double>::fetch(c.values(), c.count(1)), ElementsAre(15, 18, 21));
  EXPECT_THAT([&] { c.validate(); }, fails_with(WEFT_BAD_ARGUMENT, "not in the CPU's memory"));
}

TEST_F(GpuSparseEntry, EachKindOfKernelRefusesTheOthersArrays) {
  const std::vector<int32_t> starts{0, 0};
  const auto empty = csr_view<double, int32_t>(1, 1, 0, starts.data(), nullptr, nullptr);
  SparseBuffer<double, 2> c;
  EXPECT_THAT([&] { add_(empty, empty, c); },
              fails_with(WEFT_BAD_ARGUMENT, "`A` is in the CPU's memory"));
  const Function on_cpu =
      Kernel::parse("kernel k(A: f64[M, N] as csr) -> (y: f64) { y = sum[i, j](A[i, j]) }").jit();
  Buffer<double> y;
  EXPECT_THAT([&] { on_cpu(on_device(empty), y); },
              fails_with(WEFT_BAD_ARGUMENT, "`A` is on a device of type 2"));
}

}  // namespace
}  // namespace weft::test
