// Programs from images, physics and statistics: what they are given, and that it keeps their
// values.
#include "tests/autosched/scheduled.h"
#include "tests/fuzz/compare.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// Once for any sizes, and once for just those of the case.
void expect_agreement(const std::string& kernel, const Values& sizes,
                      const std::string& chains = "") {
  std::string values;
  std::string fixed;
  for (const auto& [name, value] : sizes) {
    values += " " + name + "=" + std::to_string(value);
    fixed += "# fixed " + name + "\n";
  }
  for (const std::string& known : {std::string(), fixed}) {
    const std::string text =
        known + "# case 2" + values + "\nkernel k" + kernel + "\nschedule k { " + chains + " }";
    EXPECT_EQ(fuzz::compare(fuzz::parse_trial(text)).computed, 1) << text;
  }
}

std::string final_loops(const std::string& kernel, const std::string& chains = "") {
  const ir::Program program =
      frontend::check(parsed("kernel", "kernel k" + kernel).kernels.front());
  return to_string(driver::compile(program, read_schedule("schedule k { " + chains + " }"),
                                   {.target = codegen::target_named("x86-64-v3")})
                       .kernel.run);
}

TEST(EverydayPrograms, ATableIsStoredIfAnotherStageBoundsItsSubscript) {
  const std::string kernel = R"((x: i32[N], w: i32[K]) -> (y: i32[N]) {
    table[z] = sum[k](w[k] * w[k] ^ i32(z))
    level[i] = clamp(x[i], 0, 11)
    y[i] = table[level[i]] + table[level[i] + 1]
  })";
  EXPECT_THAT(to_string(lowered(kernel).nest.run), HasSubstr("allocate table: i32[13]"));
  expect_agreement(kernel, {{"N", 37}, {"K", 9}});
}

TEST(EverydayPrograms, AScanKeepsItsLastStepsInVariables) {
  const std::string kernel = R"((x: i32[M, N]) -> (y: i32[M, N]) {
    y[i, j] = x[i, j] + (if j < 3 then 0 else 2 * y[i, j - 1] - y[i, j - 3])
  })";
  EXPECT_THAT(final_loops(kernel), HasSubstr("var y_before"));
  for (const int64_t columns : {3, 4, 5, 21}) {
    expect_agreement(kernel, {{"M", 9}, {"N", columns}});
  }
}

TEST(EverydayPrograms, RowsAreReadPastTheirEdges) {
  const std::string kernel = R"((x: u8[N]) -> (y: u8[N]) {
    let p = pad(x, edge)
    y[i] = p[i - 1] ^ p[i + 3] ^ p[i - 20] ^ p[i + 70]
  })";
  for (const int64_t length : {1, 32, 75}) {
    expect_agreement(kernel, {{"N", length}}, "y.vectorize(i, 32, shift)");
  }
}

TEST(EverydayPrograms, RowsWrapAroundAndReflect) {
  for (const std::string mode : {"wrap", "reflect", "7"}) {
    const std::string kernel = "(x: u8[M, N]) -> (y: u8[M, N]) { let p = pad(x, " + mode + R"()
      y[i, j] = if (i + j) % 2 == 0 then p[i - 1, j - 1] else p[i + 1, j + 5] + p[i, j - 40] })";
    expect_agreement(kernel, {{"M", 3}, {"N", 70}}, "y.vectorize(j, 32)");
    expect_agreement(kernel, {{"M", 1}, {"N", 1}}, "y.vectorize(j, 32)");
  }
}

TEST(EverydayPrograms, RowsAreRolledByData) {
  const std::string kernel = R"((x: i32[M, N], by: i32[M]) -> (y: i32[M, N], z: i32[M, N]) {
    let p = pad(x, wrap)
    y[i, j] = p[i, j - 7 * by[i]]
    z[i, j] = x[i, (i64(by[i]) * 0x7fffffffffffffe0 + j) % N]
  })";
  for (const int64_t columns : {1, 16, 75}) {
    expect_agreement(kernel, {{"M", 20}, {"N", columns}}, "y.vectorize(j, 16) z.vectorize(j, 16)");
  }
}

TEST(EverydayPrograms, TheSeamOfARolledRowFallsInAnyLane) {
  for (const char* signature : {"(x: u8[N]) -> (y: u8[40, N])", "(x: f32[N]) -> (y: f32[40, N])"}) {
    const std::string kernel = signature + std::string("{ y[i, j] = x[(j - i * i) % N] }");
    for (const int64_t length : {15, 16, 17, 37}) {
      expect_agreement(kernel, {{"N", length}}, "y.vectorize(j, 16)");
    }
  }
}

TEST(EverydayPrograms, AWindowFoldsOnlyWhereThatSavesMemory) {
  const std::string kernel = R"((x: i32[34, 100, 3]) -> (y: i32[32, 100, 3]) {
    t[i, j, c] = x[i, j, c] * x[i, j, c]
    y[i, j, c] = t[i, j, c] + t[i + 2, j, c]
  })";
  EXPECT_THAT(to_string(lowered(kernel, {.chains = "t.store_root().compute_at(y, i)"}).nest.run),
              HasSubstr("allocate t: i32[4, 100, 3]"));
}

TEST(EverydayPrograms, AReductionInsideAnotherIsMadeOnceIfItDoesNotMove) {
  const std::string kernel = R"((x: i32[N]) -> (y: i32) {
    y = if N > 1 then sum[i](if x[i] > 0 then x[i] * max[j](x[j]) else 0) + min[k](x[k]) else 0
  })";
  EXPECT_THAT(to_string(lowered(kernel, {.automatic = false}).nest.run),
              HasSubstr("if not is_known"));
  expect_agreement(kernel, {{"N", 9}});
}

TEST(EverydayPrograms, AnUpdateCopiesOnlyTheRowAndTheColumnThatItReads) {
  const std::string kernel = R"((x: i32[N, N]) -> (y: i32[N, N]) {
    y[i, j] = x[i, j]
    for k in 0..N { y[i, j] min= y[i, k] + y[k, j] }
  })";
  EXPECT_THAT(to_string(lowered(kernel, {.fixed = {{"N", 50}}}).nest.run),
              AllOf(HasSubstr("y_before: i32[50, 1]"), HasSubstr("y_before: i32[1, 50]")));
  expect_agreement(kernel, {{"N", 19}});
}

TEST(EverydayPrograms, ABatchOfProductsPacksWhatItMakesInEachTask) {
  const std::string kernel = R"((a: i8[B, M, K], b: i8[B, N, K]) -> (c: i32[B, M, N]) {
    c[n, i, j] = sum[k](i32(a[n, i, k]) * i32(b[n, j, k]))
  })";
  EXPECT_THAT(scheduled(kernel), HasSubstr("pack(c_right, "));
  expect_agreement(kernel, {{"B", 2}, {"M", 35}, {"K", 70}, {"N", 19}});
}

TEST(EverydayPrograms, TilesOutsideATriangleSkipTheirReduction) {
  const std::string kernel = R"((x: i32[N, K]) -> (y: i32[N, N]) {
    y[i, j] = if j <= i then sum[k](x[i, k] * x[j, k]) else -1
  })";
  const std::string tiles = "y.unroll(i, 4).vectorize(j, 8).reorder(j, k, i_copy, j_lane)";
  EXPECT_THAT(to_string(lowered(kernel, {.chains = tiles}).nest.run),
              testing::ContainsRegex("if j [^:]*:[[:space:]]+for k in"));
  expect_agreement(kernel, {{"N", 27}, {"K", 5}}, tiles);
}

TEST(EverydayPrograms, PixelsAndTheirChannelsAreOneRow) {
  const std::string kernel = R"((x: u8[H, W, 3], w: i32[5]) -> (y: i32[H, W, 3]) {
    let p = pad(x, edge)
    y[i, j, c] = sum[r](w[r] * i32(p[i, j + r - 2, c]))
  })";
  EXPECT_THAT(scheduled(kernel), HasSubstr("fuse(j, c, j_c)"));
  EXPECT_THAT(scheduled("(x: f32[H, W, 3], w: f32[3]) -> (y: f32[H, W, 3]) {"
                        "y[i, j, c] = x[i, j, c] * w[c] }"),
              Not(HasSubstr("fuse(j, c")));
  expect_agreement(kernel, {{"H", 2}, {"W", 75}});
}

TEST(EverydayPrograms, DiagonalsAreVisitedWithTheEntries) {
  for (const std::string value :
       {"f32(i == j) - d[i] * A[i, j] * d[j]", "if j == i + 1 then d[i] else -A[i, j]",
        "A[i, j] + 2 * f32(i == j) - f32(j == i - 1 or j - 1 == i)", "f32(i + j == N - 1)"}) {
    const std::string kernel =
        "(A: f32[N, N] as csr, d: f32[N]) -> (y: f32[N, N] as csr) { y[i, j] = " + value + " }";
    EXPECT_THAT(to_string(lowered(kernel).nest.run), Not(HasSubstr("for j in"))) << value;
    expect_agreement(kernel, {{"N", 9}});
  }
}

TEST(EverydayPrograms, ChannelsAreStoredTogether) {
  const std::string kernel = R"((x: u8[N, 3]) -> (y: u8[N, 3]) { y[i, c] = x[i, 2 - c] + u8(c) })";
  expect_agreement(kernel, {{"N", 53}}, "y.vectorize(i, 24).unroll(c, 3).reorder(c, i, c_copy)");
  expect_agreement(kernel, {{"N", 53}}, "y.vectorize(i, 8).unroll(c, 2).reorder(c, i, c_copy)");
}

TEST(EverydayPrograms, PointsThatAllPairsReadGetPlanes) {
  const std::string kernel = R"((p: i32[N, 3]) -> (y: i32[N]) {
    y[i] = max[j](sum[c](abs(p[j, c] - p[i, c])))
  })";
  EXPECT_THAT(scheduled(kernel),
              AllOf(HasSubstr("cache(p, p_planes)"), HasSubstr("layout(i1, i0)")));
  EXPECT_THAT(scheduled("(p: i32[N, 3]) -> (y: i32[N]) { y[i] = sum[c](p[i, c]) }"),
              Not(HasSubstr("planes")));
  expect_agreement(kernel, {{"N", 70}});
}

TEST(EverydayPrograms, PlanesAreMixedInRegisters) {
  const auto kernel = [](const std::string& total) {
    return R"((f: i32[3, H, W]) -> (g: i32[3, H, W]) {
      let torus = pad(f, wrap)
      step[q] = q // 2 * 3 - q % 2
      moved[q, y, x] = torus[q, y, x - step[q]] // 3
      total[y, x] = sum[q in 0..3](moved[q, y, x] * moved[q, y, x]) // 7
      g[q, y, x] = moved[q, y, x] + )" +
           total + "\n}";
  };
  EXPECT_THAT(scheduled(kernel("total[y, x]")),
              AllOf(HasSubstr("total.compute_at(g, x)"), HasSubstr("step.compute_inline()")));
  EXPECT_THAT(scheduled(kernel("total[y, max(x - 1, 0)]")), Not(HasSubstr("pixels")));
  expect_agreement(kernel("total[y, x]"), {{"H", 3}, {"W", 77}});
}

TEST(EverydayPrograms, APackTakesItsArithmeticAlong) {
  const std::string kernel = R"((x: f64[N, D], mean: f64[D]) -> (y: f64[D, D]) {
    y[i, j] = sum[n]((x[n, i] - mean[i]) * (x[n, j] - mean[j]))
  })";
  const std::string chains = "y.vectorize(j, 8).reorder(j, n, j_lane).pack(x)";
  EXPECT_THAT(to_string(lowered(kernel, {.chains = chains}).nest.run),
              testing::ContainsRegex("x_packed.[^\n]* = x.[^\n]* - mean"));
  expect_agreement(kernel, {{"N", 7}, {"D", 19}}, chains);
  expect_agreement(R"((x: f64[N, D], mean: f64[D]) -> (y: f64[D, D]) {
    y[i, j] = sum[n]((x[n, j] - mean[j]) * mean[i] + x[n, j]) })",
                   {{"N", 7}, {"D", 19}}, chains);
}

TEST(EverydayPrograms, ThreeChannelsOfBytesDoNotFillAVectorByThemselves) {
  const std::string kernel = R"((image: u8[H, W, 3]) -> (half: u8[H // 2 - 2, W // 2 - 2, 3]) {
    rows[y, x, c] = sum[k in 0..5](u16(image[2 * y + k, x, c]))
    total[y, x, c] = rows[y, 2 * x, c] + rows[y, 2 * x + 4, c] + 6 * rows[y, 2 * x + 2, c]
                   + 4 * (rows[y, 2 * x + 1, c] + rows[y, 2 * x + 3, c])
    half[y, x, c] = u8(total[y, x, c] >> 7) })";
  EXPECT_THAT(scheduled(kernel, {{{"H", 2160}, {"W", 3840}}}), Not(HasSubstr("vectorize(c,")));
  expect_agreement(kernel, {{"H", 10}, {"W", 70}});
}

TEST(EverydayPrograms, APositionInAKnownRangeIsNarrow) {
  const std::string kernel = "(x: f32[N, 40]) -> (y: i64[N]) { y[i] = argmin[k](x[i, k]) }";
  EXPECT_THAT(final_loops(kernel, "y.vectorize(k, 8)"), HasSubstr("y_tile_position: i32"));
  expect_agreement(kernel, {{"N", 50}}, "y.vectorize(k, 16)");
  expect_agreement("(x: u8[N]) -> (y: i64) { y = argmax[k in 32760..32780](x[k % N]) }",
                   {{"N", 50}}, "y.vectorize(k, 8)");
}

TEST(EverydayPrograms, CoordinatesFarFromZeroAreExact) {
  expect_agreement(R"((x: u8[N]) -> (y: f64[N], z: f32[N]) {
    y[i] = f64(i * 3 + 2147483640)
    z[i] = f32(1073741810 - i) })",
                   {{"N", 40}}, "y.vectorize(i, 8) z.vectorize(i, 8)");
}

TEST(EverydayPrograms, EachFewLanesOfAnIterationStopByThemselves) {
  const std::string kernel = R"((x: i32[H, W]) -> (n: i64[H, W]) {
    let v: i32[9, H, W]
    v[t, i, j] = if t == 0 then x[i, j] else v[t - 1, i, j] * 3 + 1
    n[i, j] = until[t in 0..8](v[t, i, j] % 4 == 0)
  })";
  EXPECT_THAT(scheduled(kernel), HasSubstr("split(j, j_strip, j, 32).reorder(i, j_strip, t, j)"));
  expect_agreement(kernel, {{"H", 5}, {"W", 70}});
}

}  // namespace
}  // namespace weft::test
