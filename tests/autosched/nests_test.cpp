// The loops of a stage follow from its access patterns.
#include "tests/autosched/scheduled.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const Values cube{{"M", 512}, {"N", 512}, {"K", 512}, {"B", 16}, {"C", 8}};

TEST(Nests, EveryContractionGetsARegisterTileAndThreads) {
  for (const char* kernel : {
           "(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) { c[i, j] = sum[k](a[i, k] * b[k, j]) }",
           "(a: f32[M, K], b: f32[N, K]) -> (c: f32[M, N]) { c[i, j] = sum[k](a[i, k] * b[j, k]) }",
           "(a: f64[K, M], b: f64[K, N]) -> (c: f64[M, N]) { c[i, j] = sum[k](a[k, i] * b[k, j]) }",
           "(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) { c[i, j] = min[k](a[i, k] + b[k, j]) }",
           R"((a: u8[M, K], b: i8[K, N]) -> (c: i32[M, N]) {
                c[i, j] = sum[k](i32(a[i, k]) * i32(b[k, j])) })",
           R"((a: f32[B, M, C, K], b: f32[B, C, K, N]) -> (c: f32[B, M, N]) {
                c[p, i, j] = max(sum[r, k](a[p, i, r, k] * b[p, r, k, j]), 0) })",
           R"((a: f32[M, K], b: f32[K, N], inout c: f32[M, N]) -> () {
                c[i, j] += sum[k](a[i, k] * b[k, j]) })",
       }) {
    EXPECT_THAT(scheduled(kernel, {cube}),
                AllOf(ContainsRegex("[0-9]+ x [0-9]+ (results|elements)"), HasSubstr(".unroll(i"),
                      HasSubstr(".vectorize("), HasSubstr(".parallel(")))
        << kernel;
  }
}

TEST(Nests, ConstWeightsArePackedOnceByThePrepareStep) {
  for (const int64_t rows : {1, 16, 2000}) {
    const driver::Compilation result = lowered(matmul, {{{"M", rows}, {"N", 768}, {"K", 768}}});
    ASSERT_EQ(result.nest.prepared.size(), 1) << rows;
    EXPECT_THAT(to_string(result.nest.run), Not(HasSubstr("allocate b_packed")));
  }
}

TEST(Nests, APackAcrossAFusedLoopHoldsEachElementOnce) {
  const driver::Compilation result =
      lowered(matmul, {.chains = "c.tile(i, j, io, jo, i, j, 48, 16).fuse(io, jo, task).pack(b)",
                       .automatic = false});
  ASSERT_EQ(result.nest.prepared.size(), 1);
  for (const ir::Expr& extent : result.nest.prepared.front().extents) {
    EXPECT_THAT(to_string(extent), Not(HasSubstr("M")));
  }
}

TEST(Nests, ATransposeLoadsRowsAndShufflesThem) {
  const std::string kernel = "(x: f32[256, 256]) -> (y: f32[256, 256]) { y[i, j] = x[j, i] }";
  EXPECT_THAT(scheduled(kernel), HasSubstr("transposed in registers"));
  const driver::Compilation result = compiled(kernel, "", true);
  EXPECT_THAT(to_string(result.kernel.run), Not(ContainsRegex("ramp\\([^()]*, 256, ")));
}

TEST(Nests, ATransposeThatCannotStreamFromMemoryFetchesBothSidesAhead) {
  const char* kernel = "(x: f32[N, D]) -> (y: f32[D, N]) { y[i, j] = x[j, i] }";
  EXPECT_THAT(scheduled(kernel, {{{"N", 2999}, {"D", 2000}}}),
              AllOf(HasSubstr(".prefetch(y[i + "), HasSubstr(".prefetch(x[j, i + 16], j)")));
  EXPECT_THAT(scheduled(kernel, {{{"N", 299}, {"D", 200}}}), Not(HasSubstr("prefetch")));
}

TEST(Nests, AStencilInBlocksFetchesItsLeadingRowAhead) {
  const char* kernel = R"((x: f32[M + 2, N + 2, K]) -> (y: f32[M, N, K]) {
    y[i, j, k] = x[i, j + 1, k] + x[i + 2, j + 1, k] + x[i + 1, j, k] + x[i + 1, j + 2, k] })";
  EXPECT_THAT(scheduled(kernel, {cube}),
              ContainsRegex("prefetch\\(x\\[i \\+ 2, j \\+ [0-9]+, k\\], k"));
}

TEST(Nests, ThreadsShareAReductionThatHasFewResults) {
  const Wish large{{{"N", 4096}, {"D", 1024}}};
  for (const char* kernel : {"(x: f32[N, D]) -> (y: f32) { y = sum[n, d](x[n, d]) }",
                             "(x: f32[N, D]) -> (y: f32[D]) { y[d] = max[n](x[n, d]) }"}) {
    EXPECT_THAT(scheduled(kernel, large), AllOf(HasSubstr(".rfactor("), HasSubstr(".parallel(")));
  }
  EXPECT_THAT(scheduled(histogram, {{{"H", 2048}, {"W", 2048}}}),
              AllOf(HasSubstr(".rfactor("), Not(HasSubstr("atomic")),
                    HasSubstr("_part.update(0).parallel(")));
}

TEST(Nests, ARangeFromDataKeepsItsRowOutside) {
  EXPECT_THAT(scheduled(bags), AllOf(HasSubstr(".vectorize(d"), Not(HasSubstr(".unroll(b"))));
}

TEST(Nests, TheUpdatesOfABlockAreScheduledToo) {
  EXPECT_THAT(scheduled(steps), HasSubstr(".vectorize(d"));
}

}  // namespace
}  // namespace weft::test
