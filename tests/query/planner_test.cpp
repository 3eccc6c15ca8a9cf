// Which rewrites the logical planner writes, for which data. Every schedule is checked to replay.
#include <fmt/core.h>

#include <regex>
#include <string>

#include "tests/autosched/scheduled.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

/// The rewrites of the automatic schedule, with spaces between.
std::string rewrites(const std::string& kernel, const Wish& wish = {}) {
  const std::string text = scheduled(kernel, wish);
  const std::string first = text.substr(0, text.find("specialize"));
  const std::regex rewrite(R"(\.((substitute|flatten|expand|factor)\([^)]*\)))");
  std::string found;
  for (std::sregex_iterator match(first.begin(), first.end(), rewrite), end; match != end;
       ++match) {
    found += (found.empty() ? "" : " ") + (*match)[1].str();
  }
  return found;
}

constexpr const char* gcn =
    R"((A: f32[N, N] as csr, x: f32[N, F], const w: f32[F, G]) -> (y: f32[N, G]) {
  y[i, g] = max(sum[j, f](A[i, j] * x[j, f] * w[f, g]), 0)
})";

constexpr const char* chain = R"((A: f32[M, K], B: f32[K, N], x: f32[N]) -> (y: f32[M]) {
  t[i, j] = sum[k](A[i, k] * B[k, j])
  y[i] = sum[j](t[i, j] * x[j])
})";

TEST(Planner, OrdersAProductByItsSizes) {
  EXPECT_EQ(rewrites(gcn, {.estimates = {{"F", 256}, {"G", 16}}}), "factor(y_f, f)");
  EXPECT_EQ(rewrites(gcn, {.estimates = {{"F", 16}, {"G", 256}}}), "factor(y_j, j)");
}

TEST(Planner, OrdersAProductByItsEntries) {
  const Values sizes{{"N", 100000}, {"F", 128}, {"G", 32}};
  EXPECT_EQ(rewrites(gcn, {sizes, "y.estimate(A, 3000000).auto()"}), "factor(y_f, f)");
  EXPECT_THAT(rewrites(gcn, {sizes, "y.estimate(A, 500).auto()"}), Not(HasSubstr("y_f")));
}

TEST(Planner, OrdersSparseMatricesByTheirSkew) {
  const char* kernel = R"((A: f64[N, N] as csr, B: f64[N, N] as csr, C: f64[N, N] as csr)
      -> (y: f64[N, N] as csr) { y[i, l] = sum[j, k](A[i, j] * B[j, k] * C[k, l]) })";
  const auto with = [&](const char* a, const char* c) {
    return rewrites(kernel, {{{"N", 100000}},
                             fmt::format("y.estimate(A, 2000000, {}).estimate(B, 4000000)"
                                         ".estimate(C, 2000000, {}).auto()",
                                         a, c)});
  };
  // A few full rows of `A` sum many rows of `B` into each of theirs.
  EXPECT_EQ(with("slices(50, 100000)", "slices(100000, 100000)"), "factor(y_j, j)");
  EXPECT_EQ(with("slices(100000, 100000)", "slices(100000, 50)"), "factor(y_k, k)");
}

TEST(Planner, ReordersADenseChainAcrossDefinitions) {
  EXPECT_EQ(rewrites(chain, {{{"M", 500}, {"K", 500}, {"N", 500}}}),
            "substitute(t) flatten() factor(y_j, j)");
}

TEST(Planner, LeavesOrdinaryDenseKernelsAlone) {
  for (const char* kernel : {matmul, softmax, moments, R"((x: f32[N, D], s: f32[N]) -> (y: f32) {
         mean[n] = sum[k](x[n, k]) / D
         c[n, d] = (x[n, d] - mean[n]) * s[n]
         variance[n] = sum[k](c[n, k] * c[n, k]) / D
         y = sum[n](variance[n])
       })"}) {
    EXPECT_EQ(rewrites(kernel), "") << kernel;
  }
}

TEST(Planner, ExpandsALowRankLossHoweverItIsSpelled) {
  for (const char* body :
       {"y = sum[i, j](pow(X[i, j] - sum[r](u[i, r] * v[j, r]), 2))",
        "d[i, j] = sum[r](v[j, r] * u[i, r]) - X[i, j]  y = sqrt(sum[j, i](d[i, j] * d[i, j] / M))",
        R"(let p: f32[M, N]  p[i, j] = sum[r](u[i, r] * v[j, r])  d[i, j] = X[i, j] - p[i, j]
           s[i, j] = 0.5 * pow(abs(d[i, j]), 2)  row[i] = sum[j](s[i, j])  y = sum[i](row[i]))",
        "d[i, j] = X[i, j] - sum[r](u[i, r] * v[j, r])  y = f32(sum[i, j](f64(d[i, j] * d[i, "
        "j])))"}) {
    const std::string kernel =
        fmt::format("(X: f32[M, N] as csr, u: f32[M, R], v: f32[N, R]) -> (y: f32) {{ {} }}", body);
    const driver::Compilation planned = lowered(
        kernel, {{{"M", 1000000}, {"N", 1000000}, {"R", 8}}, "y.estimate(X, 1000000).auto()"});
    EXPECT_THAT(to_string(planned.schedule, "k"),
                AllOf(HasSubstr(".expand("), HasSubstr("may cancel")));
    EXPECT_THAT(to_string(planned.nest.run), Not(HasSubstr("[1000000, 1000000]")));
    for (const auto& [subject, plans] : planned.rankings) {
      EXPECT_LT(plans.front().seconds, 1) << subject << " of " << body;
    }
  }
}

TEST(Planner, DoesNotExpandWhereNoComplexityFalls) {
  EXPECT_EQ(rewrites(R"((X: f32[M, N] as csr, u: f32[M, R], v: f32[N, R]) -> (y: f32) {
    d[i, j] = X[i, j] - sum[r](u[i, r] * v[j, r])
    y = sum[i, j](if stored(X[i, j]) then d[i, j] * d[i, j] else 0)
  })"),
            "");
}

TEST(Planner, UsesOtherAlgebras) {
  EXPECT_EQ(rewrites(R"((W: f32[N, N] as csr fill inf, d: f32[N]) -> (y: f32[N]) {
    y[i] = min[j, k](W[i, j] + W[j, k] + d[k]) })"),
            "factor(y_k, k)");
  EXPECT_EQ(rewrites(R"((E: bool[N, N] as csr, f: bool[N]) -> (y: bool[N]) {
    y[i] = any[j, k](E[i, j] and E[j, k] and f[k]) })"),
            "factor(y_k, k)");
  EXPECT_EQ(rewrites(R"((W: i32[N, N], d: i32[N]) -> (y: i32[N]) {
    y[i] = min[j, k](W[i, j] + W[j, k] + d[k]) })"),
            "");
}

TEST(Planner, SharesEqualSteps) {
  EXPECT_EQ(rewrites(R"((A: i64[N, N] as csr) -> (y: i64) {
    y = sum[i, a, b, c](A[i, a] * A[i, b] * A[i, c]) })"),
            "factor(y_a, a) factor(y_a, b) factor(y_a, c)");
}

TEST(Planner, KeepsATriangleInOneNest) {
  EXPECT_EQ(rewrites(R"((A: i64[N, N] as csr) -> (y: i64) {
    y = sum[i, j, k](A[i, j] * A[j, k] * A[i, k]) })"),
            "");
}

TEST(Planner, OrdersTwentyTensorsGreedily) {
  std::string indices = "k0";
  std::string product = "x[k0]";
  for (int n = 1; n < 20; ++n) {
    indices += fmt::format(", k{}", n);
    product += fmt::format(" * A[k{}, k{}]", n - 1, n);
  }
  const driver::Compilation planned = lowered(fmt::format(
      "(A: f64[N, N] as csr, x: f64[N]) -> (y: f64) {{ y = sum[{}]({}) }}", indices, product));
  for (const auto& [symbol, tensor] : planned.program.tensors) {
    EXPECT_TRUE(tensor.rank <= 1 || symbol.name() == "A") << symbol.name();
  }
  EXPECT_GE(planned.program.statements.size(), 19);
}

TEST(Planner, RespectsWhatIsWritten) {
  const Values sizes{{"M", 500}, {"K", 500}, {"N", 500}};
  EXPECT_EQ(rewrites(chain, {sizes, "t.parallel(i)"}), "");
  EXPECT_EQ(rewrites(chain, {sizes, "y.vectorize(j, 8).auto()"}), "");
  EXPECT_EQ(rewrites(chain, {sizes, "y.strict()"}), "");
  EXPECT_EQ(rewrites(chain, {sizes, "y.substitute(t)"}), "substitute(t)");
  EXPECT_EQ(rewrites(chain, {sizes, "y.substitute(t).auto()"}),
            "substitute(t) flatten() factor(y_j, j)");
  EXPECT_THAT(scheduled(gcn, {.chains = "y.factor(t, j)"}), HasSubstr("\n  t."));
}

TEST(Planner, PlansEachSpecialization) {
  const std::string text =
      scheduled(gcn, {.chains = "y.factor(ax, j) specialize(G < F) { y.factor(xw, f) }"});
  EXPECT_THAT(text, AllOf(HasSubstr("\n  ax."), HasSubstr("\n    xw.")));
}

TEST(Planner, OffersItsOtherPlans) {
  const Values sizes{{"F", 64}, {"G", 32}};
  const driver::Compilation first = lowered(gcn, {.estimates = sizes});
  EXPECT_THAT(first.choices.decisions(),
              testing::Contains(testing::Field(&autosched::Choices::Decision::key, "y/plan")));
  EXPECT_EQ(rewrites(gcn, {.estimates = sizes, .overrides = {{"y/plan", 1}}}), "factor(y_j, j)");
}

}  // namespace
}  // namespace weft::test
