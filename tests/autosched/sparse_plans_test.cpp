// What the physical planner chooses. Each plan is also checked to be its first choice and to
// replay.
#include "tests/autosched/scheduled.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// States statistics, on a stage that is otherwise left to the planner.
std::string given(const std::string& stage, const std::string& estimates) {
  return stage + estimates + ".auto()";
}

std::string transposed_product(const std::string& qualifier) {
  return "(" + qualifier + R"( A: f32[M, N] as csr, x: f32[M]) -> (y: f32[N]) {
    y[j] = sum[i](A[i, j] * x[i])
  })";
}

TEST(PhysicalPlans, TransposeOnlyWhereThatIsFree) {
  EXPECT_THAT(scheduled(transposed_product("")), HasSubstr("y.reorder(i, j)"));
  EXPECT_THAT(scheduled(transposed_product("const")),
              AllOf(HasSubstr("`A` is copied ahead"), HasSubstr("bundle(j, 8)")));
}

TEST(PhysicalPlans, TakeLanesOnLongRowsAlone) {
  const std::string spmv = R"((A: f32[M, N] as csr, x: f32[N]) -> (y: f32[M]) {
    y[i] = sum[j](A[i, j] * x[j])
  })";
  const Values shape{{"M", 100000}, {"N", 100000}};
  EXPECT_THAT(scheduled(spmv, {shape, given("y", ".estimate(A, 5000000)")}),
              HasSubstr("vectorize(j, 4)"));
  EXPECT_THAT(scheduled(spmv, {shape, given("y", ".estimate(A, 300000)")}),
              Not(HasSubstr("vectorize")));
}

TEST(PhysicalPlans, OrderAMaskedProductByTheData) {
  const std::string masked =
      R"((S: f32[N, N] as csr, A: f32[N, N] as csr, const B: f32[N, N] as csr)
      -> (C: f32[N, N] as csr) {
    C[i, j] = S[i, j] * sum[k](A[i, k] * B[k, j])
  })";
  const auto plan = [&](const std::string& mask, const std::string& factors) {
    return scheduled(masked, {{{"N", 100000}},
                              given("C", ".estimate(S, " + mask + ").estimate(A, " + factors +
                                             ").estimate(B, " + factors + ")")});
  };
  EXPECT_THAT(plan("100000", "10000000"), Not(HasSubstr("workspace")));
  EXPECT_THAT(plan("30000000", "300000"), HasSubstr("reorder(i, k, j)"));
}

TEST(PhysicalPlans, GallopThroughTheLongerOperand) {
  const std::string product =
      R"((A: f32[M, N] as csr, B: f32[M, N] as csr) -> (C: f32[M, N] as csr) {
    C[i, j] = A[i, j] * B[i, j]
  })";
  EXPECT_THAT(scheduled(product, {{{"M", 1000}, {"N", 1000000}},
                                  given("C", ".estimate(A, 3000).estimate(B, 20000000)")}),
              HasSubstr("merge(j, gallop)"));
}

TEST(PhysicalPlans, StoreATemporaryAsItsDensityAsks) {
  const std::string twice = R"((A: f32[N, N] as csr) -> (y: f32[N], z: f32[N]) {
    T[i, j] = sum[k](A[i, k] * A[k, j])
    y[i] = sum[j](T[i, j] * T[i, j])
    z[j] = sum[i](abs(T[i, j]))
  })";
  EXPECT_THAT(scheduled(twice, {{{"N", 100000}}, given("y", ".estimate(A, 400000)")}),
              HasSubstr("format(dense, compressed"));
  EXPECT_THAT(scheduled(twice, {{{"N", 300}}, given("y", ".estimate(A, 20000)")}),
              Not(HasSubstr("format(")));
}

TEST(PhysicalPlans, FormNoArrayOverTwoSparseIndices) {
  for (const std::string body : {
           "p[i, j] = sum[r](u[i, r] * u[j, r])  y = sum[i, j](A[i, j] * exp(p[i, j]))",
           "y = sum[i, j](A[i, j] * tanh(sum[r](u[i, r] * u[j, r])))",
           "W[i, k] = sum[j](A[i, j] * A[j, k])  y = sum[i, k](tanh(W[i, k]) * W[i, k])",
           "d[i, j] = sum[k](A[i, k] * u[k, 0] * u[j, 0])  y = max[i, j](d[i, j])",
           R"(W[i, k] = sum[j](A[i, j] * A[j, k])  p[i, j] = sum[r](u[i, r] * u[j, r])
              y = sum[i, j](tanh(W[i, j]) * exp(p[i, j])))",
       }) {
    const std::string kernel = "(A: f32[N, N] as csr, u: f32[N, 16]) -> (y: f32) { " + body + " }";
    const Wish wish{{{"N", 1000000}}};
    scheduled(kernel, wish);
    EXPECT_THAT(to_string(lowered(kernel, wish).nest.run), Not(HasSubstr("1000000, 1000000]")))
        << body;
  }
}

TEST(PhysicalPlans, PayNothingForTheExtentsOfListedRows) {
  const std::string kernel = R"((A: f32[N, N] as dcsr) -> (y: f32) {
    d[i] = sum[j](A[i, j])
    y = sum[i, j](A[i, j] * tanh(d[j]))
  })";
  EXPECT_THAT(to_string(lowered(kernel).nest.run), Not(HasSubstr("..N:")));
}

TEST(PhysicalPlans, RestoreAConstMatrix) {
  EXPECT_THAT(scheduled(R"((const A: f32[M, N] as coo index i64, x: f32[N]) -> (y: f32[M]) {
    y[i] = sum[j](A[i, j] * x[j])
  })",
                        {{{"M", 5000}, {"N", 5000}}}),
              HasSubstr("convert(A, dense, compressed, i32)"));
}

TEST(PhysicalPlans, CopyAConstMatrixInBlocksOnlyIfTheyAreFull) {
  const auto wish = [](const std::string& blocks) {
    return Wish{{{"N", 40000}}, given("y", ".estimate(A, 1600000, blocks(4, " + blocks + "))")};
  };
  const std::string spmv = R"((const A: f32[N, N] as csr, x: f32[N]) -> (y: f32[N]) {
    y[i] = sum[j](A[i, j] * x[j])
  })";
  EXPECT_THAT(scheduled(spmv, wish("110000")), HasSubstr("convert(A, bsr(4, 4))"));
  EXPECT_THAT(scheduled(spmv, wish("400000")), Not(HasSubstr("convert")));
  EXPECT_THAT(to_string(lowered(spmv, wish("110000")).nest.run), Not(HasSubstr("search")));
}

TEST(PhysicalPlans, MakeThePathsOfASkewedGraphRowByRow) {
  const std::string cycles = R"((E: i64[N, N] as csr) -> (y: i64) {
    w[a, c] = sum[b](E[a, b] * E[b, c])
    y = sum[a, c, d](w[a, c] * E[c, d] * E[d, a])
  })";
  EXPECT_THAT(
      scheduled(cycles, {{{"N", 40000}}, given("y", ".estimate(E, 400000, skews(14, 14))")}),
      HasSubstr("row by row"));
}

TEST(PhysicalPlans, PushOrPullAsTheKernelRuns) {
  EXPECT_THAT(scheduled(R"((const G: bool[N, N] as csr, f: bool[N] as (compressed))
      -> (y: bool[N] as (compressed)) {
    y[v] = any[u](f[u] and G[u, v])
  })"),
              testing::ContainsRegex("specialize\\(entries\\(f\\) \\* [0-9]+ < N\\) \\{[^}]*"
                                     "y.reorder\\(u, v\\)"));
  EXPECT_THAT(scheduled(R"((const G: f32[N, N] as csr fill inf, hops: i64) -> (y: f32[N]) {
    let d: f32[hops + 1, N]
    d[t, v] = if t == 0 then (if v == 0 then 0 else inf) else min[u](d[t - 1, u] + G[u, v])
    y[v] = d[hops, v]
  })"),
              AllOf(HasSubstr("d.if_sparse(d, d_push, "), HasSubstr("d_push.reorder(t, u, v)")));
}

TEST(PhysicalPlans, OrderTheLoopsOfAnUpdate) {
  EXPECT_THAT(scheduled(R"((A: f32[M, N] as csc, x: f32[N], inout y: f32[M]) -> () {
    y[i] += A[i, j] * x[j]
  })"),
              HasSubstr("y.update(0).reorder(j, i)"));
}

TEST(PhysicalPlans, KeepWhatIsWritten) {
  const std::string kernel = transposed_product("");
  EXPECT_THAT(scheduled(kernel, {.chains = "y.parallel(j).auto()"}), Not(HasSubstr("reorder")));
  EXPECT_THAT(scheduled(kernel, {.chains = "y.compute_root()"}), Not(HasSubstr("#")));
}

TEST(PhysicalPlans, OfferTheRunnersUpToATuner) {
  const std::string kernel = transposed_product("");
  EXPECT_THAT(scheduled(kernel, {.overrides = {{"y/loop order", 1}}}), HasSubstr("`A` is copied"));
}

}  // namespace
}  // namespace weft::test
