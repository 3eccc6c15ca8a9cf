// Inlining, fusion, hoisting, variants, and schedules that are partly written.
#include <fmt/core.h>

#include "tests/autosched/scheduled.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

const Wish large{{{"N", 8192}, {"D", 1024}, {"H", 2048}, {"W", 2048}}};

TEST(Fusion, ADiamondOfElementwiseStagesBecomesOneLoop) {
  const std::string text = scheduled(R"((x: f32[N, D]) -> (y: f32[N, D]) {
    e[n, d] = exp(x[n, d])
    p[n, d] = e[n, d] + 1
    q[n, d] = e[n, d] - 1
    y[n, d] = p[n, d] / q[n, d] })",
                                     large);
  EXPECT_THAT(text, AllOf(HasSubstr("e.compute_inline()"), Not(HasSubstr("compute_at"))));
}

TEST(Fusion, TheReductionsOfARowRunWithIt) {
  EXPECT_THAT(scheduled(softmax, large),
              AllOf(HasSubstr("top.compute_at(y"), HasSubstr("e.compute_at(y"),
                    HasSubstr("total.compute_at(y"), HasSubstr(".prefetch(x[n + ")));
}

TEST(Fusion, LongRowsAreFetchedAheadOnlyByAPassWithTimeToSpare) {
  const Wish rows{{{"N", 40}, {"D", 16000}}};
  EXPECT_THAT(scheduled(softmax, rows), HasSubstr(".prefetch(x[n + 1, d], d)"));
  const char* centered = R"((x: f32[N, D]) -> (y: f32[N, D]) {
    total[n] = sum[k](x[n, k])
    y[n, d] = x[n, d] - total[n] })";
  EXPECT_THAT(scheduled(centered, rows), Not(HasSubstr("prefetch")));
}

TEST(Fusion, AReductionOverTheLeadingAxisRunsWithEachSliceOfTheNext) {
  const char* kernel = R"((x: f32[N, C, P]) -> (y: f32[N, C, P]) {
    total[c] = sum[n, p](x[n, c, p])
    y[n, c, p] = x[n, c, p] / total[c] })";
  EXPECT_THAT(scheduled(kernel, {{{"N", 16}, {"C", 256}, {"P", 2048}}}),
              HasSubstr("total.compute_at(y, c"));
}

TEST(Fusion, AStencilKeepsItsProducerInTheCache) {
  EXPECT_THAT(scheduled(blur, large), HasSubstr(".compute_at(y"));
}

TEST(Fusion, WhatEveryTileWouldComputeAgainStaysAtRoot) {
  const std::string kernel = R"((x: f32[N, D], w: f32[D, D]) -> (y: f32[N, D]) {
    norm[d] = sum[k](w[d, k])
    y[n, d] = x[n, d] / norm[d] })";
  EXPECT_THAT(scheduled(kernel, {.estimates = {{"N", 1}, {"D", 64}}}),
              Not(HasSubstr("norm.compute_at(y, n")));
}

TEST(Fusion, SiblingsShareOnePassOverTheirInput) {
  EXPECT_THAT(scheduled(moments, large), HasSubstr(".compute_with(p"));
}

TEST(Hoisting, WorkOnConstInputsMovesToThePrepareStep) {
  EXPECT_THAT(scheduled(gain), HasSubstr("g.prepare()"));
}

TEST(Hoisting, AnExtentThatOnlyARunKnowsKeepsItOut) {
  const std::string kernel = R"((x: f32[N, D], const w: f32[D]) -> (y: f32[N, D]) {
    wave[n, d] = sin(f32(n) * w[d])
    y[n, d] = x[n, d] * wave[n, d] + wave[n + 1, d] })";
  EXPECT_THAT(scheduled(kernel), Not(HasSubstr("prepare")));
}

TEST(Variants, UnknownSizesGetAFewAndFixedOnesNone) {
  EXPECT_THAT(scheduled(matmul), HasSubstr("specialize(M == 1)"));
  EXPECT_THAT(scheduled(softmax), HasSubstr("specialize(D <= 32)"));
  EXPECT_LE(lowered(softmax).schedule.specializations.size(), 4);
  EXPECT_THAT(scheduled(softmax, large), Not(HasSubstr("specialize")));
}

TEST(Variants, AnEstimateGuidesAndLeavesTheOtherSizesCovered) {
  EXPECT_THAT(scheduled(matmul, {.estimates = {{"M", 1}}}), HasSubstr("specialize(M > 16)"));
  EXPECT_THAT(scheduled(matmul, {.chains = "c.estimate(M, 1).auto()"}),
              HasSubstr("specialize(M > 16)"));
}

TEST(Completion, AMentionedStageRunsAsWrittenAndItsProducersJoinIt) {
  const std::string text = scheduled(softmax, {large.fixed, "y.parallel(n).vectorize(d, 8)"});
  EXPECT_THAT(text, AllOf(HasSubstr("  y.parallel(n).vectorize(d, 8)\n"),
                          HasSubstr("e.compute_at(y, n)"), Not(HasSubstr("y.split"))));
}

TEST(Completion, AutoFinishesTheLoopsInsideTheWrittenOnes) {
  const Values sizes{{"M", 512}, {"N", 512}, {"K", 512}};
  for (const char* chains : {"c.tile(i, j, io, jo, i, j, 96, 64).auto()", "c.parallel(i).auto()"}) {
    EXPECT_THAT(
        scheduled(matmul, {sizes, chains}),
        AllOf(HasSubstr(".unroll(i, "), HasSubstr(".vectorize(j, "), HasSubstr(".parallel(")));
  }
}

TEST(Completion, AStageBetweenAPlacedProducerAndItsHostFollowsIt) {
  EXPECT_THAT(scheduled(softmax, {large.fixed, "top.compute_at(y, n)"}),
              AllOf(HasSubstr("e.compute_at(y, n)"), HasSubstr("total.compute_at(y, n)")));
}

TEST(Completion, AWrittenMistakeIsStillReported) {
  EXPECT_THAT([] { lowered(matmul, {.chains = "c.parallel(k)"}); },
              testing::ThrowsMessage<ir::Error>(HasSubstr("cannot run `k` in parallel")));
}

TEST(Reasons, EveryAddedChainHasOneLine) {
  for (const char* kernel : {matmul, blur, softmax, moments, histogram, bags, gain, steps}) {
    for (const schedule::Chain& chain : lowered(kernel).schedule.chains) {
      EXPECT_THAT(chain.reason, AllOf(Not(testing::IsEmpty()), Not(HasSubstr("\n"))));
    }
  }
}

TEST(Choices, EachOtherOptionIsADifferentLegalSchedule) {
  const Values sizes{{"M", 200}, {"N", 300}, {"K", 400}, {"D", 1000}};
  for (const char* kernel : {matmul, softmax}) {
    const std::string first = scheduled(kernel, {sizes});
    const driver::Compilation result = lowered(kernel, {sizes});
    ASSERT_FALSE(result.choices.decisions().empty());
    for (const auto& decision : result.choices.decisions()) {
      EXPECT_NE(scheduled(kernel, {.fixed = sizes, .overrides = {{decision.key, 1}}}), first)
          << decision.key;
    }
  }
}

TEST(Scale, TwoHundredStagesAreEachScheduled) {
  std::string kernel = "(s0: f32[H + 200, W]) -> (s200: f32[H, W]) {\n";
  for (int n = 1; n <= 200; ++n) {
    kernel += fmt::format("s{0}[y, x] = s{1}[y, x] + 0.5 * s{1}[y + 1, x]\n", n, n - 1);
  }
  const driver::Compilation result = lowered(kernel + "}", large);
  EXPECT_EQ(result.schedule.chains.size(), 200);
  EXPECT_THAT(to_string(result.schedule, "k"), Not(HasSubstr("refused")));
}

TEST(Scale, ALongChainOfGathersIsStoredNowAndThen) {
  std::string kernel = "(s0: f32[N], ids: i32[N]) -> (s20: f32[N]) {\n";
  for (int n = 1; n <= 20; ++n) {
    kernel += fmt::format("s{}[i] = s{}[ids[i]] + 1\n", n, n - 1);
  }
  EXPECT_THAT(scheduled(kernel + "}", large),
              AllOf(HasSubstr("s8.compute_inline()"), Not(HasSubstr("s7.compute_inline()")),
                    HasSubstr("s6.compute_inline()")));
}

}  // namespace
}  // namespace weft::test
