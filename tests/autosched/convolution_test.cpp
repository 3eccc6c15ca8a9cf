// The code that a plain formula of convolution gets.
#include <fmt/core.h>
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

/// Of a 14 x 14 image. `inputs` and `outputs` are one group's.
std::string layer(int taps, int inputs, int outputs, int groups = 1,
                  const std::string& rest = "y[h, w, m] = t[h, w, m]") {
  return fmt::format(
      R"((x: f32[14, 14, {3}], const f: f32[{0}, {0}, {1}, {4}]) -> (y: f32[14, 14, {4}]) {{
    let padded = pad(x, 0)
    t[h, w, m] = sum[r, s, c](padded[h + r - {5}, w + s - {5}, m // {2} * {1} + c] * f[r, s, c, m])
    {6}
  }})",
      taps, inputs, outputs, groups * inputs, groups * outputs, taps / 2, rest);
}

std::string schedule_of(const std::string& kernel) {
  return to_string(compiled(kernel, "", true).schedule, "k");
}

std::string code_of(const std::string& kernel, const std::string& chains = "") {
  return to_string(compiled(kernel, chains, chains.empty()).kernel.run);
}

TEST(Convolution, PaddingTrimsLoopsAndLeavesNoGuard) {
  for (const std::string& kernel :
       {layer(3, 64, 64), layer(5, 1, 1, 48), layer(3, 4, 4, 16), layer(3, 24, 24, 4)}) {
    EXPECT_THAT(code_of(kernel),
                AllOf(ContainsRegex("for r in max\\(0, [12] - h"), Not(HasSubstr("if ")),
                      Not(HasSubstr("select(")), Not(HasSubstr("x_packed"))))
        << kernel;
  }
}

TEST(Convolution, TapsAndChannelsShareALoop) {
  EXPECT_THAT(code_of(layer(3, 64, 64)), HasSubstr("for s_c in"));
}

TEST(Convolution, APointwiseFilterTakesAllPixelsAsOneRow) {
  EXPECT_THAT(schedule_of(layer(1, 64, 64)), HasSubstr("fuse(h, w, h_w)"));
  EXPECT_THAT(code_of(layer(1, 64, 64)), Not(HasSubstr("% 14")));
}

TEST(Convolution, LanesSpanSmallGroupsAndStayWithinLargeOnes) {
  EXPECT_THAT(schedule_of(layer(3, 4, 4, 16)),
              AllOf(HasSubstr("vectorize(m, "), Not(HasSubstr("m_group"))));
  EXPECT_THAT(schedule_of(layer(3, 24, 24, 4)), HasSubstr("split(m, m_group, m, 24)"));
}

TEST(Convolution, WhatFollowsActsOnTheSumsInRegisters) {
  const std::string kernel =
      layer(3, 16, 16, 1, "u[h, w, m] = t[h, w, m] + x[h, w, m]  y[h, w, m] = max(u[h, w, m], 0)");
  EXPECT_THAT(schedule_of(kernel), HasSubstr("y.substitute(u).substitute(t)"));
  const std::string read_twice = layer(3, 16, 16, 1, "y[h, w, m] = t[h, w, m] + t[h, w, 15 - m]");
  EXPECT_THAT(schedule_of(read_twice), Not(HasSubstr("substitute")));
}

TEST(Convolution, OnlyTheZerosOfPaddingMayBeLeftOutOfAProduct) {
  const std::string signature =
      "(x: f32[N], f: f32[3]) -> (y: f32[N]) { let p = pad(x, 0)  y[i] = sum[k]";
  const std::string padded = signature + "(p[i + k - 1] * f[k]) }";
  const auto loops = [](const std::string& kernel, const std::string& chains) {
    return to_string(compiled(kernel, chains).nest.run);
  };
  EXPECT_THAT(loops(padded, ""), HasSubstr("for k in max(0, 1 - i)"));
  EXPECT_THAT(loops(signature + "((if k > 0 then p[i + k - 1] else 0) * f[k]) }", ""),
              HasSubstr("for k in 0..3"));
  EXPECT_THAT(loops(padded, "y.strict()"), HasSubstr("for k in 0..3"));
  EXPECT_THAT(
      loops(signature + "((if i + k > 0 and i + k <= N then x[i + k - 1] else 0) * f[k]) }", ""),
      HasSubstr("for k in 0..3"));
}

}  // namespace
}  // namespace weft::test
