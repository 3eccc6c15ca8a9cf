// How much scratch memory a chain of stages holds at once.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <weft/runtime.h>
#include <weft/weft.h>

#include <cstdlib>
#include <map>

namespace weft {
namespace {

/// Counts scratch memory while it lives, and refuses more than `limit` bytes.
class Meter {
 public:
  Meter() {
    const weft_allocator hook{allocate, release, this};
    weft_set_allocator(&hook);
  }
  Meter(const Meter&) = delete;
  Meter& operator=(const Meter&) = delete;
  ~Meter() { weft_set_allocator(nullptr); }

  size_t limit = SIZE_MAX;
  size_t held = 0;
  size_t peak = 0;
  int allocations = 0;

 private:
  static void* allocate(void* user, size_t bytes, size_t alignment) {
    Meter& meter = *static_cast<Meter*>(user);
    if (meter.held + bytes > meter.limit) {
      return nullptr;
    }
    void* memory = std::aligned_alloc(alignment, (bytes + alignment - 1) / alignment * alignment);
    meter.held += meter.sizes_[memory] = bytes;
    meter.peak = std::max(meter.peak, meter.held);
    ++meter.allocations;
    return memory;
  }
  static void release(void* user, void* memory) {
    Meter& meter = *static_cast<Meter*>(user);
    meter.held -= meter.sizes_.at(memory);
    std::free(memory);
  }

  std::map<void*, size_t> sizes_;
};

constexpr int stages = 12;
constexpr int64_t size = 20'000;
constexpr size_t buffer_bytes = size * sizeof(float);

/// Each stage adds 1 to the one before, over `growth` more elements.
Function chain(int growth, const std::string& last_term = "0") {
  std::string text = "kernel chain(x: f32[N]) -> (y: f32[N]) {\n t0[i] = x[i] + 1\n";
  Schedule schedule;
  schedule["t0"].compute_root();
  for (int n = 1; n < stages; ++n) {
    text += fmt::format("let t{0}: f32[N + {2}]  t{0}[i] = t{1}[min(i, N + {3} - 1)] + 1\n", n,
                        n - 1, n * growth, (n - 1) * growth);
    schedule[fmt::format("t{}", n)].compute_root();
  }
  text += fmt::format("y[i] = t{0}[i + {1}] + t{0}[i] + {2} }}", stages - 1, (stages - 1) * growth,
                      last_term);
  return Kernel::parse(text).jit(schedule);
}

float last_result(const Function& run) {
  Buffer<float> x({size}), y({size});
  std::ranges::fill(x, 1.0F);
  run(x, y);
  return y(size - 1);
}

TEST(BufferReuse, AChainTakesTwoBuffers) {
  const Function run = chain(0);
  const Meter meter;
  EXPECT_EQ(last_result(run), 2 * (stages + 1));
  EXPECT_EQ(meter.allocations, 2);
  EXPECT_EQ(meter.held, 0);
}

TEST(BufferReuse, MemoryGrowsForALargerBuffer) {
  const Function run = chain(100);
  const Meter meter;
  EXPECT_EQ(last_result(run), 2 * (stages + 1));
  EXPECT_LT(meter.peak, 2.2 * buffer_bytes);
}

TEST(BufferReuse, ALateReaderKeepsItsBuffer) {
  const Function run = chain(0, "t2[i]");
  const Meter meter;
  EXPECT_EQ(last_result(run), 2 * (stages + 1) + 4);
  EXPECT_EQ(meter.allocations, 3);
}

TEST(BufferReuse, RunningOutOfMemoryNamesTheTensorAndFreesTheRest) {
  const Function run = chain(1000);
  Meter meter;
  meter.limit = 2 * buffer_bytes + 6000 * sizeof(float);
  EXPECT_THAT([&] { last_result(run); },
              testing::ThrowsMessage<Error>(testing::ContainsRegex("out of memory.* for `t4`")));
  EXPECT_EQ(meter.held, 0);
}

}  // namespace
}  // namespace weft
