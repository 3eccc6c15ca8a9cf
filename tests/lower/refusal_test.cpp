// Schedules that cannot be kept, and programs that are too large to take lightly.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <string>

#include "tests/fuzz/compare.h"

namespace weft::fuzz {
namespace {

using testing::AllOf;
using testing::HasSubstr;

/// The message, or nothing if the file compiles.
std::string refusal_of(const std::string& text) {
  const Trial trial = parse_trial(text);
  try {
    driver::compile(program_of(trial), trial.schedule, options_of(trial));
  } catch (const ir::Error& error) {
    return error.what();
  }
  return "";
}

struct Refusal {
  const char* kernel;
  const char* schedule;
  const char* reason;
  const char* remedy;
};

constexpr const char* row_sums = "(x: i32[N, N]) -> (y: i32[N]) { y[i] = sum[k](x[i, k]) }";
constexpr const char* squares = "(x: i32[N]) -> (y: i32[N]) { t[i] = i32(i * i)  y[i] = t[i] }";
constexpr const char* counts = "(x: u8[N]) -> (y: i32[256]) { y[b] = 0  y[x[k]] += 1 }";

constexpr auto refusals = std::to_array<Refusal>({
    {"(x: i32[N], inout u: i32[N], inout v: i32[N]) -> (a: i32[N], b: i32[N]) {"
     "  a[i] = x[i] + 1  for p in 0..N { u[p] += x[p]  v[p] += a[p] }  b[i] = u[i] }",
     "b.compute_with(a, i)", "the second depends on the first", "use `compute_at`"},
    {squares, "t.prepare()", "kernel `k` has no `const` input", "remove `prepare()`"},
    {squares, "t.compute_inline()  y.prefetch(t[i + 1], i)", "`y` cannot prefetch from `t`",
     "prefetch an input"},
    {row_sums, "y.prefetch(x[i, k + 1], i).split(k, ko, ki, 2).rfactor(ko, p)",
     "moves to `p` the reads that `y` packs or prefetches", "put `rfactor` first"},
    {counts, "y.update(0).pack(x).rfactor(k, p)", "packs or prefetches", "on `p.update(0)`"},
    {counts, "y.update(0).parallel(k)", "threads would write the same element",
     "make `k` of `partial.update(0)` parallel"},
});

TEST(Refusals, GiveThePlaceTheReasonAndARemedy) {
  for (const Refusal& one : refusals) {
    EXPECT_THAT(
        refusal_of(fmt::format("kernel k{}\nschedule k {{ {} }}", one.kernel, one.schedule)),
        AllOf(HasSubstr(".weft:2:"), HasSubstr(one.reason), HasSubstr(one.remedy)));
  }
}

/// Stages `t0` to `t<length>`. In `step`, `{0}` is the one before; each also gets `directives`.
std::string chain(int length, const std::string& step, const std::string& directives = "") {
  std::string kernel = "kernel k(x: f32[N]) -> (y: f32[N]) { let t0 = pad(x, edge)\n";
  std::string schedule = "schedule k {\n";
  for (int n = 1; n <= length; ++n) {
    kernel +=
        fmt::format("t{}[i] = {}\n", n, fmt::format(fmt::runtime(step), fmt::format("t{}", n - 1)));
    schedule += directives.empty() ? "" : fmt::format("t{}.{}\n", n, directives);
  }
  return fmt::format("{}y[i] = t{}[i] }}\n{}}}", kernel, length, schedule);
}

TEST(LargePrograms, HundredsOfStagesCompile) {
  EXPECT_EQ(refusal_of(chain(300, "{0}[i] * {0}[i] + 1")), "");
  EXPECT_EQ(refusal_of(chain(100, "{0}[i - 1] + {0}[i + 1]")), "");
}

TEST(LargePrograms, InliningThatDoublesAtEachStageIsRefused) {
  for (const char* step :
       {"{0}[2 * i] + {0}[2 * i + 1]", "sum[k in 0..2]({0}[i] * k) + max[k in 0..2]({0}[i] + k)"}) {
    EXPECT_THAT(refusal_of(chain(40, step, "compute_inline()")),
                HasSubstr("`y` grows too large when what it reads is inlined"));
  }
}

TEST(LargePrograms, DeeplySplitLoopsCompile) {
  std::string splits;
  for (int n = 0; n < 12; ++n) {
    splits += fmt::format(".split(i, outer{}, i, {}, shift)", n, 100 - (3 * n));
  }
  EXPECT_EQ(refusal_of("kernel k(x: f32[N]) -> (y: f32[N]) { y[i] = x[i] } schedule k { y" +
                       splits + " }"),
            "");
}

}  // namespace
}  // namespace weft::fuzz
