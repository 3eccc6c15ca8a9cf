// What the graph passes remove and what they keep. The fuzzer checks that the values stay.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "frontend/graph/optimize.h"
#include "frontend/graph/requirements.h"
#include "frontend/graph/shapes.h"
#include "frontend/range/range_checks.h"
#include "ir/print.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

ir::Program guarded(const std::string& kernel) {
  return frontend::add_range_checks(
      frontend::check(parsed("kernel", "kernel k" + kernel).kernels.front()));
}

/// The definitions that are left, as `name = value`.
std::vector<std::string> optimized(const std::string& kernel, const std::string& chains = "") {
  const ir::Program whole = guarded(kernel);
  const auto schedule = parsed("schedule", "schedule k {" + chains + "}").schedules[0].schedule;
  const ir::Program program = frontend::optimize(whole, schedule).value_or(whole);
  std::vector<std::string> lines;
  for (const ir::Statement& statement : program.statements) {
    const auto* definition = std::get_if<ir::Definition>(&statement.node);
    if (definition != nullptr && !program.tensor(definition->tensor).is_hidden) {
      lines.push_back(definition->tensor.name() + " = " + to_string(definition->value));
    }
  }
  return lines;
}

auto named(const std::string& name) {
  return testing::StartsWith(name + " = ");
}

TEST(GraphPasses, FoldOnlyWhatKeepsEveryBit) {
  const std::vector<std::array<const char*, 3>> rows = {
      {"f32", "x[i] * (f32(3) / f32(2) - 0.5)", "x[i]"},
      {"f32", "-(-x[i]) / 1 - 0", "x[i]"},
      {"f32", "x[i] + 0", "x[i] + 0.0"},
      {"f32", "x[i] * 0", "x[i] * 0.0"},
      {"f32", "if i32(2) > 3 and x[i] > 0 then 1 else x[i]", "x[i]"},
      {"f32", "f32(f64(x[i]))", "x[i]"},
      {"f32", "f32(f16(x[i]))", "f32(f16(x[i]))"},
      {"f32", "bitcast(f32, bitcast(i32, x[i]))", "x[i]"},
      {"f32", "x[i] * exp(f32(1))", "x[i] * exp(1.0)"},
      {"i32", "i32(i64(n[i])) + (i32(u8(200) + 56) << 2)", "n[i]"},
      {"i32", "i32(f64(n[i]))", "n[i]"},
      {"i32", "i32(f32(n[i]))", "i32(f32(n[i]))"},
      {"i32", "i32(u32(i8(n[i])))", "i32(i8(n[i]))"},
      {"i8", "i8(i16(n[i]))", "i8(n[i])"},
      {"i8", "i8(f64(n[i]))", "i8(f64(n[i]))"},
      {"f64", "f64(u32(n[i]))", "f64(u32(n[i]))"},
  };
  for (const auto& [type, written, expected] : rows) {
    EXPECT_THAT(optimized(fmt::format("(x: f32[N], n: i32[N]) -> (y: {}[N]) {{ y[i] = {} }}", type,
                                      written)),
                ElementsAre(std::string("y = ") + expected));
  }
}

constexpr const char* detours = R"((x: f32[N, M]) -> (y: f32[N, M]) {
  unused[i] = sum[k](x[i, k])
  two = f32(2)
  one[i] = two - 1
  let flipped: f32[M, N]
  flipped[j, i] = x[i, j]
  back[i, j] = flipped[j, i] * one[i]
  wide[i, j] = f64(back[i, j])
  y[i, j] = f32(wide[i, j]) * two
})";

TEST(GraphPasses, ReadThroughCopiesTransposesCastsAndConstants) {
  EXPECT_THAT(optimized(detours), ElementsAre("y = x[i, j] * 2.0"));
}

TEST(GraphPasses, KeepWhatAScheduleNames) {
  EXPECT_THAT(optimized(detours, "unused.parallel(i)  specialize(N == 1) { y.pack(flipped) }"),
              ElementsAre(named("unused"), "flipped = x[i, j]", "y = flipped[j, i] * 2.0"));
}

constexpr const char* twice = R"((x: f32[N, D]) -> (y: f32[N], z: f32[N]) {
  a[n] = sum[k](x[n, k])
  b[m] = sum[j](x[m, j])
  c[n] = exp(a[n])
  d[n] = exp(b[n])
  y[n] = c[n] + 1
  z[n] = d[n] / sum[p](x[n, p])
})";

TEST(GraphPasses, ShareEqualDefinitionsAndReductions) {
  EXPECT_THAT(optimized(twice), ElementsAre(named("a"), named("c"), named("y"), "z = c[n] / a[n]"));
  EXPECT_THAT(optimized(R"((x: f32[N, N]) -> (y: f32[N, N]) {
                p[i, j] = exp(x[i, j])  q[i, j] = exp(x[j, i])  y[i, j] = p[i, j] - q[i, j] })"),
              ElementsAre(named("p"), "y = p[i, j] - p[j, i]"));
  EXPECT_THAT(optimized(twice, "z.strict()").back(), HasSubstr("sum"));
}

TEST(GraphPasses, DoNotShareWhatOnlyLooksEqual) {
  EXPECT_THAT(optimized(R"((inout h: f32[N]) -> (y: f32) {
                a = sum[k](h[k])  h[i] += 1  b = sum[k](h[k])  y = a - b })"),
              SizeIs(3));
  // One box around both readers would hold 2^40 elements.
  EXPECT_THAT(optimized(R"((x: f32[N]) -> (y: f32[N]) {
                a[i] = x[i % N] + 1  b[i] = x[i % N] + 1  y[i] = a[i] + b[i + (1 << 40)] })"),
              SizeIs(3));
  EXPECT_THAT(optimized(R"((x: f32[N]) -> (y: f32[2], z: f32[N]) {
                y[i] = sum[k](x[k] * x[i])  z[i] = sum[k](x[k] * x[i]) })")[1],
              HasSubstr("sum"));
}

TEST(GraphPasses, KeepTheNumbersOfReductions) {
  const auto loops = [](const std::string& value, const std::string& chains) {
    return to_string(compiled("(x: f32[N]) -> (y: f32) { y = " + value + "}", chains).nest.run);
  };
  EXPECT_THAT(loops("sum[a](x[a]) * sum[b](x[b])", ""), Not(HasSubstr("for b")));
  EXPECT_THAT(loops("sum[a](x[a]) * sum[b](x[b])", "y.reduction(1).reverse(b)"),
              HasSubstr("compute y.reduction(1)"));
  EXPECT_THAT(loops("sum[a](x[a]) * sum[b](x[b]) * max[c](x[c])", "y.reduction(1).compute_root()"),
              HasSubstr("for b"));
}

TEST(GraphPasses, LeaveRecurrencesAlone) {
  EXPECT_THAT(optimized(R"((x: f32[N]) -> (y: f32[N]) {
                copy[i] = x[i]  last[i] = y[i]  y[i] = if i == 0 then 0 else last[i - 1] + copy[i]
              })"),
              ElementsAre("last = y[i]", HasSubstr("last[i - 1] + x[i]")));
}

TEST(GraphPasses, AScheduleThatSharingWouldBreakStillHoldsAndReplays) {
  for (const char* chains : {"", "a.compute_at(c, n)", "z.vectorize(p, 4)", "b.parallel(m)"}) {
    SCOPED_TRACE(chains);
    const driver::Compilation first = compiled(twice, chains, true);
    const driver::Compilation again =
        compiled_with_file(twice, to_string(first.schedule, "k"), false);
    EXPECT_EQ(to_string(again.kernel.run), to_string(first.kernel.run));
  }
}

TEST(GraphPasses, FollowALongChain) {
  std::string kernel =
      "(x: f32[N, N]) -> (y: f32[N, N]) {\n a0[i, j] = x[i, j]  b0[i, j] = x[j, i]\n";
  for (int n = 1; n <= 300; ++n) {
    kernel += fmt::format("a{0}[i, j] = a{1}[i, j] + 1  b{0}[i, j] = b{1}[i, j] + 1\n", n, n - 1);
  }
  const std::vector<std::string> left = optimized(kernel + "y[i, j] = a300[i, j] * b300[i, j] }");
  EXPECT_THAT(left, SizeIs(301));
  EXPECT_EQ(left.back(), "y = a300[i, j] * a300[j, i]");
}

TEST(Shapes, FollowFromReadsWithEqualSizesUnified) {
  EXPECT_EQ(frontend::describe_shapes(guarded(R"(
              (x: f32[H, W], w: f32[V]) -> (y: f32) {
                dot[i] = sum[k](x[i, k] * w[k])
                window[j] = sum[k in 0..3](w[j + k])
                inner[i, j] = dot[i - 1] + dot[i + 1] + w[2 * j]
                free[i] = if i < H then dot[i] else 0
                y = window[0] + inner[1, 0] + free[0]
              })")),
            "V = W\ndot: f32[H]\nwindow: f32[W - 2]\ninner: f32[1..H - 1, (W + 1) // 2]\n"
            "free: f32[..]\n");
}

std::vector<std::string> requirements(const std::string& kernel) {
  std::vector<std::string> conditions;
  for (const auto& left : frontend::with_simple_requirements(guarded(kernel)).requirements) {
    conditions.push_back(to_string(left.condition));
  }
  return conditions;
}

TEST(Requirements, ThatFollowFromEarlierOnesGo) {
  const char* body = R"() -> (y: f32) {
    y = sum[k](a[k] * b[k]) + sum[k](a[k] * c[k]) + sum[k](b[k] * c[k]) })";
  EXPECT_THAT(requirements(std::string("(a: f32[A], b: f32[B], c: f32[C]") + body),
              ElementsAre("A == B", "A == C"));
  // The prepare step knows only `B` and `C`, and must still refuse them.
  EXPECT_THAT(requirements(std::string("(a: f32[A], const b: f32[B], const c: f32[C]") + body),
              ElementsAre("A == B", "A == C", "B == C"));
  EXPECT_THAT(requirements("(x: f32[N]) -> (y: f32, z: f32) { y = x[7]  z = x[3] + x[7] }"),
              SizeIs(1));
}

}  // namespace
}  // namespace weft::test
