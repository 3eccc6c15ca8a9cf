// Branches that skip work, recursion in waves, and the one kernel that a GPU makes of them.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>

#include "ir/print.h"
#include "schedule/print.h"
#include "tests/fuzz/compare.h"

namespace weft::fuzz {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* gated =
    R"(kernel k(x: i32[B, D], key: i32[B], const w: i32[D, D]) -> (y: i32[B, D]) {
  hidden[b, f] = max(sum[k](x[b, k] * w[k, f]), 0)
  delta[b, d] = sum[f](hidden[b, f] * w[d, f])
  open[b] = sum[k](x[b, k] * w[0, k]) + key[b] > 0
  y[b, d] = if open[b] then x[b, d] + delta[b, d] else x[b, d]
})";

constexpr const char* layers = R"(kernel k(x: i32[B, D], const w: i32[D, D]) -> (y: i32[B, D]) {
  let h: i32[4, B, D]
  open[l, b] = sum[k](h[l, b, k] * w[0, k]) % 2 == 0
  h[l, b, d] = if l == 0 then x[b, d] else if open[l - 1, b] then sum[k](h[l - 1, b, k] * w[k, d]) % 9 else h[l - 1, b, d] + 1
  y[b, d] = h[3, b, d]
})";

constexpr const char* tree =
    R"(kernel k(x: i32[N, D], key: i32[N], at_N_0: i32[N], const w: i32[D, D]) -> (h: i32[N, D]) {
  h[n, j] = if key[at_N_0[n]] >= key[n] then x[n, j] else sum[k](h[at_N_0[n], k] * w[k, j]) % 19
})";

Trial trial_of(const char* kernel, const std::string& settings) {
  return parse_trial(fmt::format("{}\n{}\n", kernel, settings));
}

driver::Compilation compiled(const Trial& trial) {
  return driver::compile(program_of(trial), trial.schedule, options_of(trial));
}

void expect_agreement(const Trial& trial) {
  try {
    EXPECT_EQ(compare(trial).computed, std::ssize(trial.cases));
  } catch (const Failure& failure) {
    FAIL() << failure.symptom() << ": " << failure.what();
  }
}

std::string refusal_of(const char* kernel, const std::string& schedule) {
  try {
    compiled(trial_of(kernel, "schedule k { " + schedule + " }\n# no-auto"));
  } catch (const ir::Error& error) {
    return error.what();
  }
  return "";
}

TEST(Branches, AGateThatIsWrittenLaterIsComputedFirst) {
  const Trial trial = trial_of(gated,
                               "schedule k { hidden.skip(b).unroll(b, 2) delta.skip() }\n# "
                               "no-auto\n# case 1 B=9 D=5\n# case 2 B=1 D=5");
  const std::string loops = to_string(compiled(trial).nest.run);
  EXPECT_LT(loops.find("# compute open"), loops.find("# compute hidden"));
  EXPECT_THAT(loops,
              AllOf(HasSubstr("hidden_b_list[found] ="), HasSubstr("if delta_is_needed[0]:")));
  expect_agreement(trial);
}

TEST(Branches, AReaderWithoutAConditionLeavesNothingToSkip) {
  const Trial trial = trial_of(gated, "schedule k { open.skip(b) }\n# no-auto");
  EXPECT_THAT(to_string(compiled(trial).nest.run), Not(HasSubstr("_list")));
}

TEST(Branches, TheSchedulerSkipsProductsSampleBySample) {
  for (const char* kernel : {gated, layers}) {
    const Trial trial = trial_of(kernel, "# fixed D\n# case 1 B=13 D=40\n# case 2 B=1 D=40");
    EXPECT_THAT(to_string(compiled(trial).schedule, "k"), HasSubstr(".skip(b)"));
    expect_agreement(trial);
  }
}

TEST(Branches, RefusalsSayWhy) {
  EXPECT_THAT(refusal_of(gated, "y.skip()"), HasSubstr("it is computed whole"));
  EXPECT_THAT(refusal_of(gated, "delta.skip(f)"), HasSubstr("`f` is not an index of `delta`"));
  EXPECT_THAT(refusal_of(gated, "hidden.skip(b).compute_with(open, b)"), HasSubstr("share"));
  EXPECT_THAT(refusal_of(gated, "y.persistent()"), HasSubstr("this directive is for a GPU"));
}

TEST(Recursion, RunsInWavesWithRegisterTiles) {
  const Trial trial = trial_of(tree, "# fixed D\n# case 1 N=60 D=40\n# case 2 N=1 D=40");
  EXPECT_THAT(to_string(compiled(trial).nest.run),
              AllOf(HasSubstr("for wave in"), HasSubstr("h_packed"), HasSubstr("vectorized(")));
  expect_agreement(trial);
}

TEST(Recursion, NodesMayFormACycleThatElementsDoNot) {
  expect_agreement(trial_of(
      R"(kernel k(x: i32[N, D], key: i32[N], at_N_0: i32[N], at_N_1: i32[N]) -> (h: i32[N, D]) {
    h[n, j] = x[n, j] + (if j > 0 then h[at_N_0[n], j - 1] else 0) + (if j == D - 1 and key[at_N_1[n]] < key[n] then h[at_N_1[n], j] else 0)
  })",
      "schedule k { h.parallel(n).vectorize(j, 4) }\n# case 1 N=7 D=6"));
}

TEST(PersistentKernels, TakeOneLaunchForAWholeRecurrence) {
  for (const auto& [kernel, sizes] : {std::pair(tree, "N=9 D=33"), std::pair(layers, "B=3 D=33")}) {
    const char* schedule =
        kernel == tree
            ? "h.parallel(n).parallel(j).persistent() "
              "h.reduction(0).skip(n).parallel(n).parallel(j)"
            : "h.parallel(b).parallel(d).persistent() open.gpu_blocks(b).gpu_lanes(k, 32) "
              "h.reduction(0).skip(b).gpu_blocks(b).gpu_threads(d, 32) y.parallel(b).persistent()";
    const Trial trial = trial_of(
        kernel, fmt::format("schedule k {{ {} }}\n# no-auto\n# target cuda-sim\n# case 1 {}",
                            schedule, sizes));
    const codegen::DeviceCode code = *compiled(trial).kernel.device;
    EXPECT_EQ(code.kernels.size(), 1) << code.source;
    EXPECT_THAT(code.source, HasSubstr("weft::grid_barrier"));
    expect_agreement(trial);
  }
}

}  // namespace
}  // namespace weft::fuzz
