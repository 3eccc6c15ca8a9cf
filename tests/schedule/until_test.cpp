// What `until` makes of the loop around a recurrence: its stop, its storage, and its refusals.
#include <gmock/gmock.h>

#include "ir/print.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* stop = "# stop once `until` is decided";

constexpr const char* gradients = R"((A: f64[N, N] as csr, b: f64[N], limit: i64)
    -> (y: f64[N], steps: i64) {
  let x: f64[limit + 1, N]
  let r: f64[limit + 1, N]
  let p: f64[limit + 1, N]
  rr[t] = sum[i](r[t, i] * r[t, i])
  q[t, i] = sum[j](A[i, j] * p[t, j])
  alpha[t] = rr[t] / sum[i](p[t, i] * q[t, i])
  x[t, i] = if t == 0 then 0 else x[t - 1, i] + alpha[t - 1] * p[t - 1, i]
  r[t, i] = if t == 0 then b[i] else r[t - 1, i] - alpha[t - 1] * q[t - 1, i]
  p[t, i] = if t == 0 then b[i] else r[t, i] + rr[t] / rr[t - 1] * p[t - 1, i]
  steps = until[t in 0..limit](rr[t] < 1e-12)
  y[i] = x[steps, i]
})";

/// A loop with a count for each sample, and an output `y` of that type and definition.
std::string samples(const std::string& type, const std::string& definition) {
  return "(input: f32[T, B, H], w: f32[H, H]) -> (y: " + type + R"() {
    let h: f32[T + 1, B, H]
    fed[t, b, j] = sum[k](w[j, k] * input[t, b, k])
    h[t, b, j] = if t == 0 then 0 else tanh(h[t - 1, b, j] + fed[t - 1, b, j])
    steps[b] = until[t in 0..T](h[t, b, 0] > 0.5)
  )" + definition +
         "\n}";
}

std::string last_steps() {
  return samples("f32[B, H]", "y[b, j] = h[steps[b], b, j]");
}

std::string loops(const std::string& kernel, const std::string& chains, bool automatic = false) {
  return to_string(compiled(kernel, chains, automatic).nest.run);
}

std::string refusal(const std::string& kernel, const std::string& chains) {
  try {
    compiled(kernel, chains);
  } catch (const ir::Error& error) {
    return error.what();
  }
  return "it was accepted";
}

TEST(Until, NothingInTheLoopGrowsWithItsBound) {
  for (const bool automatic : {false, true}) {
    EXPECT_THAT(loops(gradients, "", automatic),
                AllOf(HasSubstr(stop), HasSubstr("x_final: f64[1, "),
                      Not(ContainsRegex("f64\\[[^]]*limit"))));
  }
}

TEST(Until, TheSchedulerGivesTheStepsThreads) {
  EXPECT_THAT(to_string(compiled(gradients, "", true).schedule, "k"),
              ContainsRegex("q[^\n]*parallel\\(i"));
}

TEST(Until, NoWorkIsDoneAheadForStepsThatMayNotCome) {
  EXPECT_THAT(loops(last_steps(), ""), AllOf(HasSubstr(stop), HasSubstr("fed: f32[1, ")));
}

TEST(Until, AGuardedHistoryIsKeptButNotFinished) {
  for (const char* value : {"y[t] = if t < steps[0] then h[t, 0, 0] else 0",
                            "y[t] = sum[s in 0..min(t, steps[0])](h[s, 0, 0])"}) {
    EXPECT_THAT(loops(samples("f32[T]", value), ""), HasSubstr(stop));
  }
}

TEST(Until, AHistoryThatNoCountBoundsIsComputedWhole) {
  EXPECT_THAT(loops(samples("f32[T]", "y[t] = h[t, 0, 0] + f32(steps[0])"), ""),
              AllOf(Not(HasSubstr(stop)), HasSubstr("`until` cannot stop h")));
}

TEST(Until, TheLoopMayBeSplitOrRunForEachSample) {
  EXPECT_THAT(loops(last_steps(), "h.split(t, to, ti, 4)"), HasSubstr(stop));
  EXPECT_THAT(loops(last_steps(), "h.reorder(b, t, j).parallel(b)"), HasSubstr(stop));
}

TEST(Until, StopsALoopWhoseCacheStartsWithSomeEntries) {
  const std::string decoder = R"((start: f32[D], past: f32[P, D], T: i64) -> (y: f32[D]) {
    let x: f32[T + 1, D]
    let keys: f32[P + T + 1, D]
    keys[s, d] = if s < P then past[s, d] else x[s - P, d] * 2
    x[t, d] = if t == 0 then start[d] else tanh(sum[s in 0..P + t](keys[s, d]))
    steps = until[t in 0..T](x[t, 0] > 0.5)
    y[d] = x[steps, d]
  })";
  EXPECT_THAT(loops(decoder, "", true), AllOf(HasSubstr(stop), Not(HasSubstr("at run time"))));
}

TEST(Until, AStepScoresOnlyTheKeysSoFar) {
  const std::string decoder = R"((start: f32[D], T: i64) -> (y: f32[D]) {
    let x: f32[T + 1, D]
    score[t, s] = sum[k](x[t - 1, k] * x[s, k])
    mean[t, d] = sum[s in 0..t](score[t, s] * x[s, d])
    x[t, d] = if t == 0 then start[d] else tanh(mean[t, d] + x[t - 1, d]) / (1 + abs(mean[t, 0]))
    y[d] = x[until[t in 0..T](x[t, 0] > 0.5), d]
  })";
  EXPECT_THAT(to_string(compiled(decoder, "", true).schedule, "k"),
              testing::ContainsRegex("score.compute_at[^#]*vectorize"));
}

TEST(Until, RefusesAScheduleUnderWhichTheLoopCouldNotStop) {
  EXPECT_THAT(refusal(last_steps(), "h_final.vectorize(j, 8, shift)"),
              HasSubstr("`h_final` would have to keep every step"));
}

TEST(Until, RefusesAnOrderThatRunsAhead) {
  EXPECT_THAT(refusal(last_steps(), "h.fuse(t, b, f)"),
              AllOf(HasSubstr("schedule:2:"), HasSubstr("stops where an `until` does")));
  EXPECT_THAT(refusal("(x: f32[N]) -> (n: i64) { n = until[i](x[i] > 0) }", "n.vectorize(i, 8)"),
              HasSubstr("`i`"));
}

}  // namespace
}  // namespace weft::test
