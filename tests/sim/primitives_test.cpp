// Each primitive of runtime/device/ gives the right values on the simulator, and compiles for a
// GPU.
#include <weft/half.h>

#include <algorithm>
#include <cmath>

#include "codegen/toolchain/toolchain.h"
#include "tests/sim/simulated.h"

namespace weft::test {
namespace {

using testing::Each;
using testing::ElementsAre;

constexpr const char* cooperating = R"(
KERNEL block_sums(weft::Global<const f64> x, weft::Global<f64> sums) {
  weft::Shared<f64> partial = weft::shared<f64>(0, 4);
  f64 sum = x[blockIdx.x * blockDim.x + threadIdx.x];
  for (int distance = 16; distance > 0; distance /= 2) {
    sum += weft::shuffle_xor<f64>(~0u, sum, distance);
  }
  partial[threadIdx.x / 32] = sum;  // All lanes write the same bits.
  __syncthreads();
  sums[blockIdx.x] = partial[0] + partial[1] + partial[2] + partial[3];
}
KERNEL within_groups(weft::Global<i32> out) {
  weft::Shared<i16> slots = weft::shared<i16>(0, 64);
  const u32 mask = 0xffu << (threadIdx.x & 24);
  if (threadIdx.x / 8 % 2 == 0) {
    slots[threadIdx.x] = threadIdx.x;
    __syncwarp(mask);
    const i16 next = slots[threadIdx.x ^ 1];
    out[threadIdx.x] = weft::shuffle<i16>(mask, next, threadIdx.x & 24) +
                       weft::shuffle<bool>(mask, true, threadIdx.x % 32);
  } else {
    out[threadIdx.x] = __popc(__ballot_sync(mask, threadIdx.x % 8 < 3)) +
                       10 * __popc(__match_any_sync(mask, threadIdx.x % 2));
  }
}
KERNEL rotate(weft::Global<i32> values, weft::Global<u32> state, i32 steps) {
  const int count = gridDim.x * blockDim.x;
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  for (int step = 0; step < steps; ++step) {
    const i32 next = values[(i + 1) % count];
    weft::grid_barrier(state);
    values[i] = next;
    weft::grid_barrier(state);
  }
})";

TEST(Primitives, ThreadsCooperateInEveryOrder) {
  Simulated device(cooperating);
  for (const sim::Order order : all_orders) {
    sim::set_order(order);
    const gpu::Address out = device.allocate(256);
    EXPECT_EQ(device.launch("block_sums", {3, 128, 32}, device.upload(counting<double>(384)), out),
              "");
    EXPECT_THAT(device.download<double>(out, 3), ElementsAre(8256, 24640, 41024));

    EXPECT_EQ(device.launch("within_groups", {1, 64, 128}, out), "");
    const std::vector<int> groups = device.download<int>(out, 64);
    for (int i = 0; i < 64; ++i) {
      EXPECT_EQ(groups[i], i / 8 % 2 == 0 ? (i / 8 * 8) + 2 : 43);
    }

    std::vector<int> values = counting<int>(5 * 64);
    const gpu::Address rotated = device.upload(values);
    EXPECT_EQ(device.launch("rotate", {5, 64, 0, true}, rotated, device.upload<int>({0}), 3), "");
    std::ranges::rotate(values, values.begin() + 3);
    EXPECT_EQ(device.download<int>(rotated, values.size()), values);
  }
}

constexpr const char* atomics = R"(
template <class T>
__device__ void combine(weft::Global<T> totals, T value) {
  weft::atomic_add<T>(totals, value);
  weft::atomic_mul<T>(totals + 1, value);
  weft::atomic_min<T>(totals + 2, value);
  weft::atomic_max<T>(totals + 3, value);
}
template <class T>
__device__ void combine_integers(weft::Global<T> totals) {
  const T value = blockIdx.x * 2 + 1;
  combine<T>(totals, value);
  weft::atomic_and<T>(totals + 4, value);
  weft::atomic_or<T>(totals + 5, value);
}
KERNEL of_i8(weft::Global<i8> totals) { combine_integers(totals); }
KERNEL of_u16(weft::Global<u16> totals) { combine_integers(totals); }
KERNEL of_i32(weft::Global<i32> totals) { combine_integers(totals); }
KERNEL of_u32(weft::Global<u32> totals) { combine_integers(totals); }
KERNEL of_i64(weft::Global<i64> totals) { combine_integers(totals); }
KERNEL of_u64(weft::Global<u64> totals) { combine_integers(totals); }
KERNEL of_f16(weft::Global<f16> totals) { combine(totals, weft::to_f16(blockIdx.x * 2 + 1)); }
KERNEL of_bf16(weft::Global<bf16> totals) { combine(totals, weft::to_bf16(blockIdx.x * 2 + 1)); }
KERNEL of_f64(weft::Global<f64> totals) { combine<f64>(totals, blockIdx.x * 2 + 1); }
KERNEL of_f32(weft::Global<f32> totals, weft::Global<const f32> x) {
  combine<f32>(totals, x[blockIdx.x]);
}
KERNEL histogram(weft::Global<u8> counts) {
  weft::Shared<u8> bins = weft::shared<u8>(0, 3);
  bins[threadIdx.x % 3] = 0;
  __syncthreads();
  weft::atomic_add<u8>(bins + threadIdx.x % 3, 1);
  __syncthreads();
  counts[threadIdx.x % 3] = bins[threadIdx.x % 3];
})";

/// Blocks give 1, 3, 5 and 7.
template <class T>
void expect_totals(Simulated& device, const char* name, const std::vector<double>& expected) {
  std::vector<T> start;
  for (const double value : {0, 1, 100, 0, 15, 8}) {
    start.push_back(static_cast<T>(value));
  }
  const gpu::Address totals = device.upload(start);
  EXPECT_EQ(device.launch(name, {4}, totals), "");
  const std::vector<T> result = device.download<T>(totals, expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    EXPECT_EQ(static_cast<float>(result[i]), expected[i]) << name << " " << i;
  }
}

TEST(Primitives, AtomicsCombineEveryType) {
  Simulated device(atomics);
  const std::vector<double> integers{16, 105, 1, 7, 1, 15};
  expect_totals<int8_t>(device, "of_i8", integers);
  expect_totals<uint16_t>(device, "of_u16", integers);
  expect_totals<int32_t>(device, "of_i32", integers);
  expect_totals<uint32_t>(device, "of_u32", integers);
  expect_totals<int64_t>(device, "of_i64", integers);
  expect_totals<uint64_t>(device, "of_u64", integers);
  expect_totals<Float16>(device, "of_f16", {16, 105, 1, 7});
  expect_totals<BFloat16>(device, "of_bf16", {16, 105, 1, 7});
  expect_totals<double>(device, "of_f64", {16, 105, 1, 7});

  const gpu::Address totals = device.upload<float>({0, 1, 100, 0});
  EXPECT_EQ(device.launch("of_f32", {3}, totals, device.upload<float>({1, NAN, 2})), "");
  EXPECT_THAT(device.download<float>(totals, 4), Each(testing::IsNan()));

  const gpu::Address counts = device.allocate(3);
  EXPECT_EQ(device.launch("histogram", {1, 32, 3}, counts), "");
  EXPECT_THAT(device.download<uint8_t>(counts, 3), ElementsAre(11, 11, 10));
}

constexpr const char* copies = R"(
template <int N, class T>
__device__ void reverse_vectors(weft::Global<const T> from, weft::Global<T> to) {
  weft::Shared<T> tile = weft::shared<T>(16, 32 * N);
  weft::copy_async<N>(tile + N * threadIdx.x, from + N * threadIdx.x);
  weft::commit_copies();
  weft::wait_for_copies();
  __syncthreads();
  T vector[N];
  weft::load_aligned<N>(vector, tile + N * (31 - threadIdx.x));
  weft::store_vector<N>(to + N * threadIdx.x, vector);
}
KERNEL reverse_16(weft::Global<const f32> from, weft::Global<f32> to) { reverse_vectors<4>(from, to); }
KERNEL reverse_8(weft::Global<const u16> from, weft::Global<u16> to) { reverse_vectors<4>(from, to); }
KERNEL reverse_4(weft::Global<const u8> from, weft::Global<u8> to) { reverse_vectors<4>(from, to); }
KERNEL double_halves(weft::Global<f16> x) {
  f16 vector[8];
  weft::load_vector<8>(vector, x + 8 * threadIdx.x);
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    vector[i] = weft::to_f16(2 * weft::to_f32(vector[i]));
  }
  weft::store_vector<8>(x + 8 * threadIdx.x, vector);
})";

template <class T>
void expect_reversal(Simulated& device, const char* name) {
  for (const int skipped : {0, 1}) {
    const gpu::Address from = device.upload(counting<T>(129)) + (skipped * sizeof(T));
    const gpu::Address to = device.allocate(129 * sizeof(T)) + (skipped * sizeof(T));
    EXPECT_EQ(device.launch(name, {1, 32, 16 + 512}, from, to), "");
    const std::vector<T> result = device.download<T>(to, 128);
    for (int i = 0; i < 128; ++i) {
      EXPECT_EQ(result[i], (4 * (31 - (i / 4))) + (i % 4) + 1 + skipped) << name;
    }
  }
}

TEST(Primitives, VectorsAndCopiesTakeAnyAlignment) {
  Simulated device(copies);
  expect_reversal<float>(device, "reverse_16");
  expect_reversal<uint16_t>(device, "reverse_8");
  expect_reversal<uint8_t>(device, "reverse_4");
  const gpu::Address halves = device.upload(counting<Float16>(17));
  EXPECT_EQ(device.launch("double_halves", {1, 1}, halves), "");
  EXPECT_EQ(device.launch("double_halves", {1, 2}, halves + 2), "");
  const std::vector<Float16> doubled = device.download<Float16>(halves, 17);
  for (int i = 0; i < 17; ++i) {
    EXPECT_EQ(static_cast<float>(doubled[i]), (i + 1) * (i >= 1 && i < 8 ? 4 : 2));
  }
}

// The subscripts are the formulas of the PTX manual's "Matrix Fragments for mma.m16n8k16" and
// "mma.m16n8k32". The staged kernels use none, so they check `load_matrices` against `mma`.
constexpr const char* products = R"(
template <class C>
__device__ void write_sums(weft::Global<C> c, const C* sums) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    c[(threadIdx.x / 4 + (i < 2 ? 0 : 8)) * 8 + threadIdx.x % 4 * 2 + (i & 1)] = sums[i];
  }
}
template <class T>
__device__ void of_halves(weft::Global<const T> a, weft::Global<const T> b, weft::Global<f32> c) {
  const int group = threadIdx.x >> 2, member = threadIdx.x % 4;
  T left[8], right[4];
  f32 sums[4] = {1, 1, 1, 1};
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    const int row = i < 2 || (4 <= i && i < 6) ? group : group + 8;
    left[i] = a[row * 16 + member * 2 + (i & 1) + (i < 4 ? 0 : 8)];
    right[i / 2] = b[(member * 2 + (i / 2 & 1) + (i / 2 < 2 ? 0 : 8)) * 8 + group];
  }
  weft::mma(sums, left, right);
  write_sums(c, sums);
}
template <class A, class B>
__device__ void of_bytes(weft::Global<const A> a, weft::Global<const B> b, weft::Global<i32> c) {
  const int group = threadIdx.x >> 2, member = threadIdx.x % 4;
  A left[16];
  B right[8];
  i32 sums[4] = {1, 1, 1, 1};
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const int row = i < 4 || (8 <= i && i < 12) ? group : group + 8;
    left[i] = a[row * 32 + member * 4 + (i & 3) + (i < 8 ? 0 : 16)];
    right[i / 2] = b[(member * 4 + (i / 2 & 3) + (i / 2 < 4 ? 0 : 16)) * 8 + group];
  }
  weft::mma(sums, left, right);
  write_sums(c, sums);
}
#define OPERANDS(A, B, C) weft::Global<const A> a, weft::Global<const B> b, weft::Global<C> c
KERNEL f16_f16(OPERANDS(f16, f16, f32)) { of_halves(a, b, c); }
KERNEL bf16_bf16(OPERANDS(bf16, bf16, f32)) { of_halves(a, b, c); }
KERNEL i8_i8(OPERANDS(i8, i8, i32)) { of_bytes(a, b, c); }
KERNEL i8_u8(OPERANDS(i8, u8, i32)) { of_bytes(a, b, c); }
KERNEL u8_i8(OPERANDS(u8, i8, i32)) { of_bytes(a, b, c); }
KERNEL u8_u8(OPERANDS(u8, u8, i32)) { of_bytes(a, b, c); }

template <bool AtOnce>
__device__ void staged(OPERANDS(f16, f16, f32)) {
  weft::Shared<f16> a_tile = weft::shared<f16>(0, 256);
  weft::Shared<f16> b_tile = weft::shared<f16>(512, 128);
  const int lane = threadIdx.x;
  weft::copy_async<8>(a_tile + 8 * lane, a + 8 * lane);
  weft::copy_async<4>(b_tile + 4 * lane, b + 4 * lane);
  weft::commit_copies();
  weft::wait_for_copies();
  __syncwarp();
  f16 left[8], right[4];
  f32 sums[4] = {1, 1, 1, 1};
  if (AtOnce) {
    weft::load_matrices<4, false>(left, a_tile + lane % 16 * 16 + lane / 16 * 8);
    weft::load_matrices<2, true>(right, b_tile + lane * 8);
  } else {
    weft::load_matrices<2, false>(left, a_tile + lane * 16);
    weft::load_matrices<1, false>(left + 4, a_tile + lane * 16 + 8);
    weft::load_matrices<1, false>(left + 6, a_tile + (lane + 8) * 16 + 8);
    weft::load_matrices<1, true>(right, b_tile + lane * 8);
    f16 twice[8];
    weft::load_matrices<4, true>(twice, b_tile + lane % 16 * 8);
    right[2] = twice[6];
    right[3] = twice[7];
  }
  weft::mma(sums, left, right);
  write_sums(c, sums);
}
KERNEL staged_at_once(OPERANDS(f16, f16, f32)) { staged<true>(a, b, c); }
KERNEL staged_in_parts(OPERANDS(f16, f16, f32)) { staged<false>(a, b, c); })";

template <class T>
std::vector<T> scrambled(int count) {
  std::vector<T> values;
  for (int i = 0; i < count; ++i) {
    values.push_back(static_cast<T>((((i * i * 31) + (i * 7) + count) % 251) - 125));
  }
  return values;
}

template <class A, class B, class C>
void expect_product(Simulated& device, const char* name) {
  constexpr int depth = 32 / sizeof(A);
  const std::vector<A> a = scrambled<A>(16 * depth);
  const std::vector<B> b = scrambled<B>(depth * 8);
  std::vector<C> expected(128, 1);
  for (int i = 0; i < 128; ++i) {
    for (int k = 0; k < depth; ++k) {
      expected[i] += static_cast<C>(a[(i / 8 * depth) + k]) * static_cast<C>(b[(k * 8) + (i % 8)]);
    }
  }
  const gpu::Address c = device.allocate(128 * sizeof(C));
  EXPECT_EQ(device.launch(name, {1, 32, 768}, device.upload(a), device.upload(b), c), "");
  EXPECT_EQ(device.download<C>(c, 128), expected) << name;
}

TEST(Primitives, TensorCoresHaveTheManualsLayouts) {
  Simulated device(products);
  expect_product<Float16, Float16, float>(device, "f16_f16");
  expect_product<BFloat16, BFloat16, float>(device, "bf16_bf16");
  expect_product<int8_t, int8_t, int>(device, "i8_i8");
  expect_product<int8_t, uint8_t, int>(device, "i8_u8");
  expect_product<uint8_t, int8_t, int>(device, "u8_i8");
  expect_product<uint8_t, uint8_t, int>(device, "u8_u8");
  expect_product<Float16, Float16, float>(device, "staged_at_once");
  expect_product<Float16, Float16, float>(device, "staged_in_parts");
}

TEST(Primitives, CompileToTheirInstructionsAndUseNoLocalMemory) {
  if (!codegen::has_nvrtc()) {
    GTEST_SKIP() << "NVRTC is missing, so the primitives were not compiled for a GPU";
  }
  std::vector<std::string> names;
  const std::string text =
      expand_kernels(std::string(cooperating) + atomics + copies + products + "\n", names);
  const auto binaries = codegen::compile_device_code(text, names, {.gpu = ir::Gpu()});
  ASSERT_EQ(binaries.size(), 3);
  for (const int i : {0, 1}) {
    EXPECT_EQ(binaries[i].architecture, 80 + (10 * i));
    EXPECT_TRUE(binaries[i].bytes.starts_with("\177ELF"));
    EXPECT_EQ(binaries[i].kernels.size(), names.size());
    for (const codegen::KernelResources& kernel : binaries[i].kernels) {
      EXPECT_GT(kernel.registers, 0) << kernel.name;
      EXPECT_EQ(kernel.stack_bytes, 0) << kernel.name;
    }
  }
  const std::string& ptx = binaries[2].bytes;
  for (const char* instruction : {"shfl.sync.bfly", "atom.global.cas.b64", "atom.shared.cas.b32",
                                  "atom.global.add.f32", "cp.async.cg", "cp.async.ca",
                                  "ld.shared.v4.", "st.global.v4.", "ldmatrix.sync.aligned.m8n8.x4",
                                  "m16n8k16.row.col.f32.bf16", "m16n8k32.row.col.s32.u8.s8"}) {
    EXPECT_NE(ptx.find(instruction), std::string::npos) << instruction;
  }
  const size_t halves = ptx.find("double_halves");
  const std::string kernel = ptx.substr(halves, ptx.find("ret;", halves) - halves);
  EXPECT_THAT(kernel, testing::ContainsRegex("ld.global.v4.[ub]32"));
  EXPECT_THAT(kernel, testing::ContainsRegex("st.global.v4.[ub]32"));
}

}  // namespace
}  // namespace weft::test
