#include <cmath>
#include <numeric>
#include <thread>

#include "tests/dsl/errors.h"

namespace weft {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

template <class T>
Buffer<T> counting(std::vector<int64_t> shape) {
  Buffer<T> buffer(std::move(shape));
  std::iota(buffer.begin(), buffer.end(), T{1});
  return buffer;
}

template <class T>
std::vector<T> elements(const Buffer<T>& buffer) {
  return {buffer.begin(), buffer.end()};
}

Function affine() {
  return Kernel::parse(R"(
    kernel affine(x: f32[N], const w: f32[N], scale: f32 = 2, shift: u8 = 1) -> (y: f32[N]) {
      y[i] = x[i] * w[i] * scale + f32(shift)
    })")
      .jit();
}

TEST(Jit, RunsOneKernelUnderManySchedulesAndSizes) {
  Size N("N"), D("D");
  Input x("x", f32, {N, D}), w("w", f32, {D});
  Param eps("eps", f32, 1e-6);
  Output y("y", f32, {N, D});
  Tensor ms("ms");
  Index n("n"), d("d"), k("k");

  ms(n) = sum(k, x(n, k) * x(n, k)) / D;
  y(n, d) = x(n, d) * rsqrt(ms(n) + eps) * w(d);
  Kernel rmsnorm("rmsnorm", {x, w, eps}, {y});

  Schedule s;
  s[y].parallel(n).vectorize(d, 8);
  s[ms].compute_at(y, n).vectorize(k, 32);

  for (const Function& run : {rmsnorm.jit(s), rmsnorm.jit()}) {
    for (const int width : {0, 1, 45}) {
      Buffer<float> input({3, width});
      std::fill(input.begin(), input.end(), -4.0F);
      const auto weights = counting<float>({width});
      Buffer<float> output({3, width});
      run(input, weights, 1e-6F, output);
      for (int column = 0; column < width; ++column) {
        EXPECT_NEAR(output(2, column), -weights(column), 1e-4);
      }
    }
  }

  s[ms].parallel("nowhere");
  EXPECT_THAT(error_of([&] { rmsnorm.jit(s); }), error_at(1, "nowhere"));
}

TEST(Jit, TakesBuffersViewsAnyNumbersAndDefaults) {
  const Function run = affine();
  const auto x = counting<float>({2});
  Buffer<float> y({2});
  run(x, x, 10, 3.0, y);
  EXPECT_THAT(elements(y), ElementsAre(13, 43));
  run(x, x, Float16(0.5), y);
  EXPECT_THAT(elements(y), ElementsAre(1.5, 3));
  const View reversed(x.data() + 1, {2}, {-1});
  run(reversed, x.descriptor(), View(y.data(), {2}));
  EXPECT_THAT(elements(y), ElementsAre(5, 5));
}

TEST(Jit, RefusesArgumentsThatDoNotFit) {
  const Function run = affine();
  const auto x = counting<float>({2});
  Buffer<float> y({2});
  EXPECT_THAT(error_of([&] { run(x, y); }), error_at(0, "takes (x, w, [scale], [shift], y)"));
  EXPECT_THAT(error_of([&] { run(x, x, 1, 1, 1, y); }), error_at(0, "given 6 arguments"));
  EXPECT_THAT(error_of([&] { run(x, 1, y); }), error_at(0, "`w` takes a buffer or a view"));
  EXPECT_THAT(error_of([&] { run(x, x, x, y); }), error_at(0, "`scale` takes a number"));
  EXPECT_THAT(error_of([&] { run(x, x, 1, 256, y); }), error_at(0, "`shift` is u8, which cannot"));
  EXPECT_THAT(error_of([&] { run(y, y, x); }),
              error_at(0, "writes `y`, but its argument is const"));
  try {
    run(x, counting<float>({3}), y);
    ADD_FAILURE();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), WEFT_BAD_SHAPE);
    EXPECT_THAT(error.what(), testing::ContainsRegex("jit_test.cpp:[0-9:]+ note: in this call"));
  }
}

TEST(Jit, PreparesOnceForManyThreads) {
  const auto w = counting<float>({3});
  const Function run = affine().prepare(w);  // It outlives the function that it came from.
  std::vector<int> right(4);
  std::vector<std::jthread> threads;
  for (size_t thread = 0; thread < right.size(); ++thread) {
    threads.emplace_back([&, thread] {
      Buffer<float> y({3});
      for (int scale = 0; scale < 100; ++scale) {
        run(w, scale, thread, y);
        right[thread] += y(2) == static_cast<float>((9 * scale) + thread) ? 1 : 0;
      }
    });
  }
  threads.clear();
  EXPECT_THAT(right, Each(100));
  EXPECT_THAT(error_of([&] { (void)run.prepare(w); }), error_at(0, "no `const` inputs left"));
}

TEST(Jit, UpdatesInPlaceAndGivesScalars) {
  const Size N("N");
  const Input ids("ids", i32, {N});
  const InOut count("count", i64, {3});
  const Output most("most", i64);
  const Index i("i");
  count(ids(i)).where(ids(i) >= 0) += 1;
  most() = argmax(i, count(i));
  const Function run = Kernel("tally", {ids, count}, {most}).jit();

  std::vector<int32_t> values = {0, 0, -1, 0, 1};
  auto counts = counting<int64_t>({3});
  Buffer<int64_t> best;
  run(View(values.data(), {5}), counts, best);
  EXPECT_THAT(elements(counts), ElementsAre(4, 3, 3));
  EXPECT_EQ(best(), 0);

  values[1] = 3;
  const auto overrun = [&] { run(View(values.data(), {5}), counts, best); };
  EXPECT_THAT(error_of(overrun), error_at(13, "count"));
}

TEST(Jit, DoesNotPayTheTreeSizeOfSharedExpressions) {
  const Size N("N");
  const Input x("x", u32, {N});
  const Output y("y", u32, {N});
  const Index i("i");
  Expr value = x(i);
  uint32_t expected = 1;
  for (int step = 0; step < 60; ++step) {
    value = value * value + (value >> 3) + 7;
    expected = (expected * expected) + (expected >> 3) + 7;
  }
  y(i) = value;
  const Kernel kernel("mix", {x}, {y});
  for (const Kernel& spelling : {kernel, Kernel::parse(kernel.text())}) {
    Buffer<uint32_t> result({1});
    spelling.jit()(counting<uint32_t>({1}), result);
    EXPECT_EQ(result(0), expected);
  }
}

TEST(Buffers, OwnAlignedElementsAndConvertToViews) {
  auto buffer = counting<int16_t>({2, 3});
  EXPECT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 64, 0);
  const Buffer<int16_t> copy = buffer;
  const View<int16_t, 2> view = buffer;
  view(1, 2) = 0;
  EXPECT_EQ(buffer(1, 2), 0);
  EXPECT_EQ(copy(1, 2), 6);
  EXPECT_EQ(Buffer<bool>({}).size(), 1);
  EXPECT_EQ(Buffer<float>({int64_t{1} << 62, 0}).size(), 0);
  EXPECT_THAT(error_of([&] { [](View<const int16_t, 1>) {}(copy); }), HasSubstr("rank 2"));
  EXPECT_THAT(error_of([] { Buffer<float>({2, -1}); }), HasSubstr("negative or too large"));
  EXPECT_THAT(error_of([] { Buffer<float>({1 << 30, 1 << 30}); }), HasSubstr("too large"));
}

}  // namespace
}  // namespace weft
