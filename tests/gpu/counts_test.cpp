// What stands in for timings: the simulator's counts, and the assembler's registers.
#include <fmt/core.h>

#include "tests/gpu/trial.h"

namespace weft::test {
namespace {

using sim::Space;
using testing::HasSubstr;

constexpr const char* rmsnorm = R"(kernel k(x: f32[N, D], w: f32[D]) -> (y: f32[N, D]) {
  ms[n] = sum[k](x[n, k] * x[n, k]) / D
  y[n, d] = x[n, d] * rsqrt(ms[n] + 1e-6) * w[d]
})";

constexpr const char* softmax = R"(kernel k(x: f32[N, D]) -> (y: f32[N, D]) {
  top[n] = max[k](x[n, k])
  e[n, d] = exp(x[n, d] - top[n])
  total[n] = sum[k](e[n, k])
  y[n, d] = e[n, d] / total[n]
})";

constexpr const char* layernorm = R"(kernel k(x: bf16[N, D], w: f32[D]) -> (y: bf16[N, D]) {
  mean[n] = sum[k](f32(x[n, k])) / D
  centered[n, d] = f32(x[n, d]) - mean[n]
  variance[n] = sum[k](centered[n, k] * centered[n, k]) / D
  y[n, d] = bf16(centered[n, d] * rsqrt(variance[n] + 1e-5) * w[d])
})";

constexpr const char* transpose = "kernel k(x: f32[N, D]) -> (y: f32[D, N]) { y[d, n] = x[n, d] }";

std::string product(const std::string& a, const std::string& b, const std::string& c,
                    const std::string& term) {
  return fmt::format("kernel k(a: {}, b: {}) -> (c: {}[M, N]) {{ c[i, j] = sum[k]({}) }}", a, b, c,
                     term);
}

void expect_efficient_accesses(const sim::Counts& counts) {
  EXPECT_EQ(counts.total().traffic(Space::Global).coalescing(), 1) << to_string(counts);
  EXPECT_EQ(counts.total().traffic(Space::Shared).bank_conflicts, 0) << to_string(counts);
}

/// The simulator has no caches, so it counts the weights, which every row shares, again and again.
/// Nothing else is to move more than once.
void expect_one_pass(Trial& trial, const std::string& values, Sizes sizes) {
  SCOPED_TRACE(values);
  trial.use({values}, Reference::Processor);
  const sim::Counts counts = trial.simulate(sizes);
  const sim::KernelCounts total = counts.total();
  EXPECT_EQ(total.launches, 1);
  expect_efficient_accesses(counts);
  const int64_t sectors =
      total.traffic(Space::Global).sectors - total.traffic(Space::Global, "w").sectors;
  EXPECT_LE(32 * sectors, 1.1 * static_cast<double>(trial.bytes_of("x") + trial.bytes_of("y")));
}

TEST(Rows, AreReadOnce) {
  for (const char* source : {rmsnorm, softmax}) {
    Trial trial(source, {});
    for (const char* values : {"N=1024 D=16", "N=256 D=768", "N=3 D=32000"}) {
      expect_one_pass(trial, values, Sizes::Fixed);
    }
    for (const char* values : {"N=99 D=40", "N=9 D=1000", "N=5 D=4096", "N=3 D=10000"}) {
      expect_one_pass(trial, values, Sizes::Any);
    }
  }
  Trial trial(layernorm, {});
  expect_one_pass(trial, "N=8 D=5120", Sizes::Fixed);
}

TEST(Rows, StayInRegisters) {
  for (const char* source : {rmsnorm, softmax, layernorm}) {
    const driver::Compilation compilation = Trial(source, {"N=300 D=8192"}).compile(Sizes::Fixed);
    EXPECT_THAT(compilation.kernel.device->source, HasSubstr(" x_row["));
    EXPECT_THAT(compilation.kernel.device->source, testing::Not(HasSubstr("> x_row")));
    expect_no_local_memory(compilation);
  }
}

TEST(Transposes, TurnInSharedMemory) {
  Trial trial(transpose, {});
  expect_one_pass(trial, "N=1024 D=1088", Sizes::Fixed);
  expect_one_pass(trial, "N=200 D=328", Sizes::Any);
}

/// The tile is chosen for large sizes, and then runs on small ones.
sim::Counts count_large_product(const std::string& source, const std::string& values) {
  Trial trial(source, {values}, Reference::Processor,
              "c.estimate(M, 4096).estimate(N, 4096).estimate(K, 4096).auto()");
  const driver::Compilation compilation = trial.compile(Sizes::Any);
  EXPECT_THAT(schedule_text(compilation), HasSubstr("double_buffer"));
  expect_cubin(compilation);
  return trial.simulate(compilation);
}

TEST(Products, AreCoalescedAndFreeOfBankConflicts) {
  for (const std::string& source :
       {product("f32[M, K]", "f32[K, N]", "f32", "a[i, k] * b[k, j]"),
        product("f32[M, K]", "f32[N, K]", "f32", "a[i, k] * b[j, k]"),
        product("f32[K, M]", "f32[K, N]", "f32", "a[k, i] * b[k, j]")}) {
    SCOPED_TRACE(source);
    expect_efficient_accesses(count_large_product(source, "M=128 K=64 N=128"));
  }
}

TEST(Products, OfHalvesAndBytesUseTensorCores) {
  for (const auto& [source, depth] :
       {std::pair(product("f16[M, K]", "f16[K, N]", "f32", "f32(a[i, k]) * f32(b[k, j])"), 16),
        {product("bf16[M, K]", "bf16[N, K]", "f32", "f32(a[i, k]) * f32(b[j, k])"), 16},
        {product("u8[M, K]", "i8[N, K]", "i32", "i32(a[i, k]) * i32(b[j, k])"), 32}}) {
    SCOPED_TRACE(source);
    const sim::Counts counts = count_large_product(source, "M=256 K=256 N=256");
    EXPECT_EQ(counts.total().mma, 256 * 256 * 256 / (16 * 8 * depth));
    expect_efficient_accesses(counts);
  }
}

}  // namespace
}  // namespace weft::test
