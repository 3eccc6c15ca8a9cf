// Each kind of kernel is chosen from the way that a program reads, and gives the right results.
#include <ostream>

#include "tests/gpu/trial.h"

namespace weft::test {
namespace {

using testing::HasSubstr;

struct Case {
  std::string name;
  std::string kernel;  // After its name.
  std::string values;
  std::string expected;  // In its schedule for these sizes.
  int64_t launches = 1;
  std::string chains;
};

void PrintTo(const Case& one, std::ostream* stream) {
  *stream << one.name;
}

constexpr const char* normalize = R"((x: f32[N, D]) -> (y: f32[N, D]) {
  total[n] = sum[k](abs(x[n, k]))
  y[n, d] = x[n, d] / total[n]
})";

constexpr const char* scatter = R"((x: f32[P, D], ids: i32[P], inout h: f32[V, D]) -> () {
  h[ids[p], d] += x[p, d]
})";

const Case cases[] = {
    {"Broadcast", "(x: f16[N, D], b: f16[D]) -> (y: f16[N, D]) { y[n, d] = x[n, d] + b[d] }",
     "N=3000 D=104", "vectorize(d, 8).fuse(n, d"},
    {"ShortSide", "(x: f32[N, C, P]) -> (y: f32[N, P, C]) { y[n, p, c] = x[n, c, p] }",
     "N=2 C=3 P=999", "turn in shared memory"},
    {"SumInPlace", "(x: f32[N, D]) -> (y: f32[N, D]) { y[n, d] = x[n, d] / sum[k](abs(x[n, k])) }",
     "N=7 D=301", "cache(x, x_row)"},
    {"RowOfPlanes", R"((x: f32[N, C, P]) -> (y: f32[N, C, P]) {
       mean[n] = sum[c, p](x[n, c, p]) / (C * P)
       y[n, c, p] = x[n, c, p] - mean[n]
     })",
     "N=5 C=6 P=100", "cache(x, x_row)"},
    {"LongRows", normalize, "N=2 D=100000", "rfactor", 3},
    {"ThreadForEachColumn", R"((x: f32[C, P]) -> (y: f32[C, P]) {
       top[p] = max[c](x[c, p])
       y[c, p] = x[c, p] - top[p]
     })",
     "C=30 P=777", "a thread takes each row"},
    {"Total", "(x: f32[N, D]) -> (y: f32) { y = sum[n, d](abs(x[n, d])) }", "N=300 D=500",
     "rfactor", 2},
    {"Argmax", "(x: f32[N]) -> (y: i64) { y = argmax[n](x[n]) }", "N=9001", "for the one result"},
    {"Columns", "(x: f32[N, D]) -> (y: f32[D]) { y[d] = sum[n](x[n, d]) }", "N=300 D=70",
     "threads share `n`"},
    {"ColumnsInTwoSteps", "(x: f32[N, D]) -> (y: f32[D]) { y[d] = max[n](x[n, d]) }", "N=5000 D=40",
     "rfactor", 2},
    {"Segments",
     "(x: f32[P], offsets: i32[B + 1]) -> (y: f32[B]) { y[b] = sum[p in offsets[b]..offsets[b + "
     "1]](x[p]) }",
     "P=900 B=20", "gpu_lanes(p", 3},
    {"FewRows",
     "(x: f32[M, K], w: f32[N, K]) -> (y: f32[M, N]) { y[m, n] = sum[k](x[m, k] * w[n, k]) }",
     "M=3 K=200 N=50", "3 results at once"},
    {"MinPlus",
     "(a: f32[B, M, K], b: f32[B, K, N]) -> (c: f32[B, M, N]) { c[n, i, j] = min[k](a[n, i, k] + "
     "b[n, k, j]) }",
     "B=2 M=33 K=70 N=21", "double_buffer"},
    {"Triangular",
     "(a: f32[M, M], b: f32[M, N]) -> (c: f32[M, N]) { c[i, j] = sum[k in 0..i](a[i, k] * b[k, j]) "
     "}",
     "M=70 N=20", "cache(b"},
    {"DeepProduct",
     "(a: f32[K, M], b: f32[K, N]) -> (c: f32[M, N]) { c[i, j] = sum[k](a[k, i] * b[k, j]) }",
     "K=2000 M=12 N=16", "rfactor", 2},
    {"TensorCoresUnderAnEpilogue", R"((a: f16[M, K], b: f16[K, N]) -> (c: f16[M, N]) {
       up[i, j] = sum[k](f32(a[i, k]) * f32(b[k, j]))
       c[i, j] = f16(up[i, j] * sigmoid(up[i, j]))
     })",
     "M=70 K=45 N=51", "tensorize"},
    {"PlanarConvolution", R"((x: f32[C, H + 2, W + 2], f: f32[M, C, 3, 3]) -> (y: f32[M, H, W]) {
       y[m, h, w] = sum[c, r, s](x[c, h + r, w + s] * f[m, c, r, s])
     })",
     "C=6 H=7 W=14 M=20", "cache(x"},
    {"FusedStencils", R"((x: f32[H + 4, W + 4]) -> (y: f32[H, W]) {
       e[i, j] = exp(sin(x[i, j]))
       y[i, j] = sum[r in 0..5, s in 0..5](e[i + r, j + s])
     })",
     "H=100 W=130", "e.compute_at(y"},
    {"Prepared", R"((x: f32[N, D], const w: f32[D]) -> (y: f32[N, D]) {
       g[d] = exp(w[d])
       y[n, d] = x[n, d] * g[d]
     })",
     "N=30 D=50", "g.prepare()", 2},
    {"FloatScatter", scatter, "P=2000 D=8 V=30", "take the place of atomic operations", 5},
    {"AllowedAtomics", scatter, "P=200 D=8 V=3000", "combine them atomically", 3,
     "h.update(0).atomic().auto()"},
    {"Snapshot", "(inout x: f32[N]) -> () { x[n] := x[N - 1 - n] }", "N=900", "gpu_blocks", 2},
    {"Scans",
     "(x: f32[T, C]) -> (y: f32[T, C]) { y[t, c] = x[t, c] + (if t == 0 then 0 else y[t - 1, c]) }",
     "T=30 C=200", "each thread follows"},
    {"ShortSteps", R"((x: f32[B, T, H], w: f32[H, H]) -> (h: f32[B, T, H]) {
       h[b, t, j] = tanh(x[b, t, j] + (if t == 0 then 0 else sum[k](w[k, j] * h[b, t - 1, k]) / H))
     })",
     "B=3 T=9 H=40", "each block follows"},
    {"SkewedTable", R"((x: f32[M, N]) -> (y: f32[M, N]) {
       y[i, j] = x[i, j] + (if i == 0 or j == 0 or j == N - 1 then 0 else max(y[i, j - 1], y[i - 1, j + 1]))
     })",
     "M=70 N=70", "skew", 1},
    {"TransposedSparse",
     "(A: f32[M, N] as csr, x: f32[M]) -> (y: f32[N]) { y[j] = sum[i](A[i, j] * x[i]) }",
     "M=300 N=200", "gpu_blocks(j)", 0},
    {"WrittenBlocks", normalize, "N=9 D=700", "gpu_threads(k", 1,
     "y.gpu_blocks(n).auto() total.compute_at(y, n).auto()"},
    {"WrittenPlace", normalize, "N=9 D=700", "y.gpu_blocks(n)", 1, "total.compute_at(y, n).auto()"},
    {"WrittenForACpu", normalize, "N=9 D=700", "gpu_threads(k", 2, "y.parallel(n).vectorize(d, 4)"},
};

class Patterns : public testing::TestWithParam<Case> {};

TEST_P(Patterns, GetTheirKernels) {
  const Case& one = GetParam();
  Trial trial("kernel k" + one.kernel, {one.values}, Reference::Interpreter, one.chains);
  const driver::Compilation compilation = trial.compile(Sizes::Fixed);
  EXPECT_THAT(schedule_text(compilation), HasSubstr(one.expected));
  const sim::Counts counts = trial.simulate(compilation);
  if (one.launches > 0) {
    EXPECT_EQ(counts.total().launches, one.launches) << schedule_text(compilation);
  }
  trial.replay(compilation, Sizes::Fixed);
  trial.replay(trial.compile(Sizes::Any), Sizes::Any);
}

INSTANTIATE_TEST_SUITE_P(All, Patterns, testing::ValuesIn(cases),
                         testing::PrintToStringParamName());

TEST(Scatters, OfFloatsUseNoAtomicsUnasked) {
  const driver::Compilation compilation =
      Trial(std::string("kernel k") + scatter, {}).compile(Sizes::Any);
  EXPECT_THAT(schedule_text(compilation), HasSubstr("specialize(V * D <= 4096)"));
  EXPECT_THAT(compilation.kernel.device->source, testing::Not(HasSubstr("atomic_add")));
}

TEST(Tuning, HasOtherSchedulesToTry) {
  Trial trial(
      "kernel k(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) { c[i, j] = sum[k](a[i, k] * b[k, "
      "j]) }",
      {});
  const driver::Compilation first = trial.compile(Sizes::Fixed);
  ASSERT_FALSE(first.choices.decisions().empty());
  for (const auto& [key, options] : first.choices.decisions()) {
    const driver::Compilation other = trial.compile(Sizes::Fixed, {{key, options - 1}});
    EXPECT_NE(schedule_text(other), schedule_text(first));
    trial.simulate(other);
  }
}

TEST(Checks, FindTheOneBadSubscriptAmongManyThreads) {
  Trial trial("kernel k(x: f32[V], ids: i32[P]) -> (y: f32[P]) { y[p] = x[ids[p]] }",
              {"V=10 P=20000"});
  const driver::Compilation compilation = trial.compile(Sizes::Any);
  EXPECT_LT(trial.simulate(compilation).total().busiest_share(), 0.01);
  trial.array("ids").elements<int32_t>()[12345] = 77;
  EXPECT_THAT(trial.failure_of(compilation), HasSubstr("it is 77, and the extent is 10"));
}

TEST(Rounds, ReportACycleInTheData) {
  Trial trial(
      "kernel k(left: i32[N]) -> (depth: i32[N]) { depth[n] = if left[n] < 0 then 0 else "
      "depth[left[n]] + 1 }",
      {"N=500"});
  const driver::Compilation compilation = trial.compile(Sizes::Any);
  trial.simulate(compilation);
  trial.array("left").elements<int32_t>()[7] = 1;
  EXPECT_THAT(trial.failure_of(compilation), HasSubstr("depends on itself"));
}

}  // namespace
}  // namespace weft::test
