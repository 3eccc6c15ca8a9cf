// The runtime against drivers that differ from the simulator's: other devices, and calls that fail.
#include <cstring>
#include <deque>

#include "codegen/llvm/emit.h"
#include "dsl/device_arguments.h"
#include "dsl/device_code.h"
#include "runtime/gpu/call.h"
#include "runtime/gpu/image.h"
#include "runtime/io/sparse_array.h"
#include "tests/device/kernels.h"

namespace weft::test {
namespace {

using namespace runtime::gpu;
using testing::Each;
using testing::HasSubstr;

const Driver& simulator = *weft_rt_simulated_driver();

/// The simulator, whose call number `calls_left` fails. Releasing never does, so that leaks show.
struct Unreliable {
  static inline int calls_left = -1;
  static inline int contexts = 0;  // That are pushed.

  template <auto Member, class... Arguments>
  static Result forward(Arguments... arguments) {
    return calls_left-- == 0 ? Result::LaunchFailed : (simulator.*Member)(arguments...);
  }

  static const Driver* driver() {
    static const Driver table = [] {
      Driver changed = simulator;
#define WEFT_FORWARD(member, ...) changed.member = forward<&Driver::member>;
      WEFT_DRIVER_FUNCTIONS(WEFT_FORWARD)
      changed.error_name = simulator.error_name;
      changed.error_text = simulator.error_text;
      changed.synchronize_context = simulator.synchronize_context;
      changed.unload_module = simulator.unload_module;
      changed.free = simulator.free;
      changed.free_on_stream = simulator.free_on_stream;
      changed.push_context = [](Context context) {
        ++contexts;
        return simulator.push_context(context);
      };
      changed.pop_context = [](Context* context) {
        --contexts;
        return simulator.pop_context(context);
      };
      return changed;
    }();
    return &table;
  }
};

using GpuRuntime = DeviceTest;

TEST_F(GpuRuntime, EveryCallOfTheDriverIsCheckedAndAFailureLeavesNothingBehind) {
  const ir::Target target = codegen::target_named("cuda-sim");
  const driver::Compilation compilation = compile_text(R"(
    kernel k(const A: f32[M, N] as csr) -> (C: f32[N, N] as dcsr) {
      C[i, j] = sum[k](A[k, i] * A[k, j])
    }
    schedule k { C.reorder(i, k, j).parallel(i) })",
                                                       target);
  const codegen::EntryNames names = codegen::packed_names(compilation.program);
  const runtime::Symbol swapped{"weft_rt_simulated_driver",
                                reinterpret_cast<void*>(&Unreliable::driver)};
  const codegen::JitModule code(
      codegen::emit_object(driver::complete_module(compilation, target), target),
      {names.call, names.unload}, target, {&swapped, 1});
  const io::SparseArray a({dtype_of<float>(), "d0 c1"},
                          {{2, 2}, {0, 0, 0, 1, 1, 0}, io::Array(dtype_of<float>(), {3})});
  const io::SparseArray c({dtype_of<float>(), "c0 c1"});
  const std::vector<const void*> host{a.descriptor(), c.descriptor()};
  driver::DeviceArguments device(compilation.program, host, target);
  const std::vector<const void*> arguments{device.packed()[0], device.packed()[1], nullptr};
  const auto call = reinterpret_cast<codegen::PackedCall>(code.address(names.call));

  const int64_t allocations = sim::live_allocations();
  int failures = 0;
  for (Unreliable::calls_left = 0; call(arguments.data()) != WEFT_OK;) {
    ASSERT_THAT(weft_error_message(), HasSubstr("CUDA_ERROR_LAUNCH_FAILED")) << failures;
    ASSERT_EQ(sim::live_allocations(), allocations) << weft_error_message();
    ASSERT_EQ(Unreliable::contexts, 0);
    ASSERT_EQ(static_cast<const weft_sparse*>(arguments[1])->owner, nullptr);
    Unreliable::calls_left = ++failures;
  }
  EXPECT_GE(Unreliable::calls_left, 0) << "a failure went unnoticed";
  EXPECT_GT(failures, 50);
  Unreliable::calls_left = -1;
  device.fetch_results();
  EXPECT_EQ(c.entries().size(), 4);
  code.function<int32_t()>(names.unload)();
}

/// The binary that a device of that architecture is given, or the error.
std::string choice_for(int architecture) {
  static std::string loaded;
  static std::deque<Driver> drivers;
  Driver& driver = drivers.emplace_back(simulator);
  driver.is_simulator = false;
  driver.load_module = [](Module* /*module*/, const void* binary) {
    loaded = static_cast<const char*>(binary);
    return Result::Success;
  };
  driver.unload_module = [](Module /*module*/) { return Result::Success; };
  Device device = *Device::open(driver, 0);
  device.architecture = architecture;

  struct Image {
    ImageHeader header{.binaries = 4};
    std::array<ImageEntry, 4> entries;
    std::array<char, 17> binaries{"sm80sm86sm90ptx."};
  } image;
  const uint64_t start = sizeof(image.header) + sizeof(image.entries);
  image.entries = {{{BinaryKind::Cubin, 80, start, 4},
                    {BinaryKind::Cubin, 86, start + 4, 4},
                    {BinaryKind::Cubin, 90, start + 8, 4},
                    {BinaryKind::Ptx, 80, start + 12, 3}}};
  const char* bytes = reinterpret_cast<const char*>(&image);
  std::span<LoadedKernel> kernels;
  const bool is_loaded = load_kernels(device, bytes, kernels) == WEFT_OK;
  weft_rt_gpu_unload(bytes);
  return is_loaded ? loaded : weft_error_message();
}

TEST_F(GpuRuntime, ADeviceGetsTheNewestCubinOfItsGenerationOrElsePtx) {
  EXPECT_EQ(choice_for(80), "sm80");
  EXPECT_EQ(choice_for(89), "sm86");
  EXPECT_EQ(choice_for(90), "sm90");
  EXPECT_EQ(choice_for(120), "ptx");
  EXPECT_THAT(choice_for(75), HasSubstr("sm_75), only for sm_80 sm_86 sm_90"));
}

TEST_F(GpuRuntime, LaunchesOptInToSharedMemoryAndFitACooperativeGridToTheDevice) {
  const std::string image =
      driver::compile_image(R"(
    extern "C" __global__ void __launch_bounds__(1)
    count_blocks(weft::Global<u32> state, weft::Global<u32> seen, i64 count) {
      const weft::Shared<u32> large = weft::shared<u32>(0, 20000);
      large[19999] = 1;
      weft::atomic_add<u32>(state + 1, large[19999]);
      weft::grid_barrier(state);
      for (i64 i = blockIdx.x; i < count; i += gridDim.x) {
        seen[i] = state[1] == gridDim.x;
      }
    })",
                            {"count_blocks"}, codegen::target_named("cuda-sim"));
  constexpr int64_t count = 5000;
  const DeviceArray<uint32_t> state({0, 0});
  const DeviceArray<uint32_t> seen{std::vector<uint32_t>(count)};
  weft_rt_gpu call(*Device::open(simulator, 0), nullptr);
  ASSERT_EQ(load_kernels(call.device, image.data(), call.kernels), WEFT_OK);
  const auto word = [](void* memory) { return static_cast<int64_t>(address_of(memory)); };
  const std::array<int64_t, 8> launch{count, 1, 1, 1, 80000, word(state.data()), word(seen.data()),
                                      count};
  EXPECT_EQ(weft_rt_gpu_launch_together(&call, 0, launch.data(), 3), WEFT_OK)
      << weft_error_message();
  call.end(WEFT_OK, false);
  weft_rt_gpu_unload(image.data());
  EXPECT_THAT(seen.values(), Each(1));
}

}  // namespace
}  // namespace weft::test
