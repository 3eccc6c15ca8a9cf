// Written rewrites keep the interpreter's values, or are refused with the reason.
#include <gmock/gmock.h>

#include <cmath>
#include <string>
#include <vector>

#include <weft/weft.h>

#include "tests/fuzz/compare.h"

namespace weft {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The cases have empty ranges, and infinities and NaN.
void expect_agreement(const std::string& kernel, const std::string& chains) {
  const std::string text =
      "# no-auto\n# case 2 N=5 K=3\n# case 9 N=7 K=4\n# case 17 N=6 K=0\n"
      "kernel k(n: u8[N], m: u8[K], " +
      kernel + "\nschedule k { " + chains + " }";
  const fuzz::Outcome outcome = fuzz::compare(fuzz::parse_trial(text));
  EXPECT_EQ(outcome.computed, 3) << text;
}

TEST(Rewrites, KeepTheValues) {
  expect_agreement(
      "A: f64[N, N] as csr, x: f64[N, K], w: f64[K, N]) -> (y: f64[N, N]) {"
      "y[i, g] = sum[j, f](A[i, j] * x[j, f] * w[f, g]) }",
      "y.factor(t, j)");
  expect_agreement(
      "X: f64[N, N] as csr, u: f64[N, K]) -> (y: f64) {"
      "d[i, j] = X[i, j] - sum[r](u[i, r] * u[j, r])  y = sum[i, j](d[i, j] * d[i, j]) }",
      "y.substitute(d).expand(p)  p_2.factor(gram, i).factor(gram, j)");
  expect_agreement(
      "W: f32[N, N] as csr fill inf, d: f32[N]) -> (y: f32[N]) {"
      "y[i] = min[j in 0..i, k in 0..j](W[i, j] + W[j, k] + d[i]) }",
      "y.factor(t, k).factor(s, j)");
  expect_agreement(
      "a: u8[N, K], b: u8[K]) -> (y: u8) { y = sum[i, k, l in 0..N](a[i, k] * -b[k]) }",
      "y.factor(columns, i).factor(count, l)");
}

TEST(Rewrites, ReadNothingThatAConditionGuarded) {
  expect_agreement(
      "a: i32[N], b: i32[K]) -> (y: i32[N]) {"
      "f[i] = sum[k in 0..K](if i > 0 and k < i then a[i - 1] * b[k] else 0) + 7  y[i] = f[i] }",
      "f.factor(t, k)");
}

TEST(Rewrites, LetAnEmptyRowStayZero) {
  // 1 .
  // . .
  const std::vector<int32_t> starts = {0, 1, 1};
  const std::vector<int32_t> columns = {0};
  const std::vector<float> values = {1};
  for (const char* chains :
       {"y.factor(t, j)", "y.factor(t, j, f)", "y.factor(t, f).factor(s, j)"}) {
    const Function layer = Kernel::parse(std::string(R"(
      kernel k(A: f32[N, N] as csr, w: f32[2, 2]) -> (y: f32[N, 2]) {
        degree[i] = sum[j](A[i, j])
        y[i, g] = sum[j, f](A[i, j] * f32(f + j) * w[f, g] * (1 / degree[i]))
      }
      schedule k { )") + chains + "}")
                               .jit();
    const std::vector<float> w = {1, 1, 2, INFINITY};
    std::vector<float> y(4, -1);
    layer(csr_view(2, 2, 1, starts.data(), columns.data(), values.data()),
          View<const float, 2>(w.data(), {2, 2}), View<float, 2>(y.data(), {2, 2}));
    EXPECT_THAT(y, ElementsAre(2, INFINITY, 0, 0)) << chains;
  }
}

TEST(Rewrites, KeepTheEntriesThatCancel) {
  const std::vector<int32_t> starts = {0, 2, 2};
  const std::vector<int32_t> columns = {0, 1};
  const std::vector<float> values = {1, -1};
  const auto matrix = csr_view(2, 2, 2, starts.data(), columns.data(), values.data());
  SparseBuffer<float, 2> result;
  Kernel::parse(R"(
    kernel k(S: f32[N, N] as csr, A: f32[N, N] as csr) -> (y: f32[N, N] as csr) {
      y[i, j] = sum[k](S[i, j] * A[i, k])
    }
    schedule k { y.factor(t, k) })")
      .jit()(matrix, matrix, result);
  EXPECT_EQ(result.count(1), 2);
}

TEST(Rewrites, AreRefusedWithTheReason) {
  struct Row {
    const char* body;
    const char* chains;
    const char* reason;
  };
  const char* product = "y[i] = sum[j, k](a[i, j] * a[j, k])";
  const char* through = "t[i] = a[i, 0] * 2  y[i] = sum[j](t[j])";
  for (const auto& [body, chains, reason] : std::initializer_list<Row>{
           {product, "y.factor(t, i)", "`i` is not an index of this reduction"},
           {product, "y.factor(t, k, k)", "named twice"},
           {product, "y.factor(a, k)", "the name `a` is taken"},
           {product, "y.factor(j, k)", "the name `j` is taken"},
           {product, "y.factor(t, k).factor(t, j)", "already computes something else"},
           {product, "y.factor(t, j, k) t.factor(s, j, k) s.factor(t, j, k)", "already computes"},
           {product, "y.factor(t, k).substitute(t)", "would undo the `factor`"},
           {product, "y.factor(t, k).strict()", "`y` is `strict`"},
           {product, "y.reduction(1).flatten()", "has 1 reduction at this point"},
           {product, "y.factor(t)", "does not take 1 argument"},
           {product, "z.flatten()", "has none named `z`"},
           {product, "y.substitute(a)", "reads no definition named `a`"},
           {through, "y.substitute(t) t.strict()", "`t` is `strict`"},
           {through, "y.reduction(0).substitute(t)", "acts on a whole definition"},
           {"let t: f32[N]  t[i] = 0  t[i] += 1  y[i] = t[i]", "y.substitute(t)", "has updates"},
           {"y[i] = 0  y[i] += sum[j](a[i, j])", "y.update(0).flatten()", "needs a definition"},
           {"y[i] = sum[j in 0..i, k](a[j, k] * y[j])", "y.factor(t, k)", "part of a recurrence"},
           {"y[i] = sum[j, k in 0..j](a[j, k])", "y.factor(t, j)", "the range of `k` uses"},
           {"y[i] = sum[j in 0..n[i], k](a[j, k])", "y.factor(t, k)", "comes from data"},
           {"y[i] = max[j, k](a[i, j] * a[j, k])", "y.factor(t, k)", "may be negative"},
           {"y[i] = f32(min[j, k](n[j] + n[k]))", "y.factor(t, k)", "since they wrap"},
           {"y[i] = prod[j, k](a[j, k])", "y.factor(t, k)", "not those of `prod`"},
           {"y[i] = f32(min[j, k](f16(a[j, k])))", "y.factor(t, k)", "too few digits"},
           {"y[i] = max[j, k](W[j, k] + a[i, j])", "y.factor(t, k)", "an absent inf decides"},
           {"y[i] = sum[j, k](pow(pow(a[i, j] + a[j, k] + a[k, i], 4), 4))", "y.expand(p)",
            "too many"},
           {product, "y.estimate(W, -1)", "a number of entries"},
           {product, "y.estimate(W, 9, degrees(1))", "a number for each dimension: 2, not 1"},
           {product, "y.estimate(W, 9, rows(1))", "expected `slices`"},
           {product, "y.estimate(W, 9, blocks(1, 1))", "a whole side"},
           {product, "y.estimate(N, 9, slices(1))", "just one estimate"},
           {product, "y.estimate(a, 9)", "or a sparse input"},
       }) {
    try {
      Kernel::parse(std::string("kernel k(a: f32[N, N], n: i32[N], W: f32[N, N] as csr fill inf)"
                                " -> (y: f32[N]) { ") +
                    body + " }\nschedule k { " + chains + " }")
          .jit();
      ADD_FAILURE() << chains << " was accepted";
    } catch (const Error& error) {
      EXPECT_THAT(error.what(),
                  testing::AllOf(HasSubstr(":2:"), HasSubstr(reason), HasSubstr("help: ")))
          << chains;
    }
  }
}

TEST(Rewrites, HaveTheirMethods) {
  const Size N("N");
  const Input x("x", f32, {N}, levels({Level::Compressed}));
  const Output y("y", f32, {N});
  const Index i("i");
  y(i) = x(i);
  Schedule s;
  s[y].substitute("t").flatten().expand("part").factor("u", i, "j");
  s["u"].estimate(x, {.entries = 9, .degrees = {1}, .skews = {1.5}, .blocks = {{2, 4}}});
  EXPECT_THAT(Kernel("k", {x}, {y}).scheduled(s).text(),
              HasSubstr("y.substitute(t).flatten().expand(part).factor(u, i, j)\n"
                        "  u.estimate(x, 9, degrees(1), skews(1.5), blocks(2, 4))"));
}

}  // namespace
}  // namespace weft
