// `online_softmax` on ordinary data, whose weights the fuzzer's exact comparison cannot follow.
#include <fmt/core.h>
#include <gmock/gmock.h>
#include <weft/weft.h>

#include <cmath>
#include <limits>
#include <random>

#include "ir/print.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr float infinity = std::numeric_limits<float>::infinity();

/// `x` is added to the scores. `@` stands for the range of keys.
std::string attention(const std::string& range, std::string body) {
  for (size_t mark = body.find('@'); mark != std::string::npos; mark = body.find('@')) {
    body.replace(mark, 1, range);
  }
  return R"((q: f32[S, D], k: f32[S, D], v: f32[S, D], x: f32[S, S]) -> (o: f32[S, D]) {
    score[i, j] = sum[d](q[i, d] * k[j, d]) + x[i, j])" +
         body + "}";
}

constexpr const char* divides_last = R"(
    top[i] = max[j in @](score[i, j])
    e[i, j] = exp(score[i, j] - top[i])
    total[i] = sum[j in @](e[i, j])
    o[i, d] = sum[j in @](e[i, j] * v[j, d]) / total[i])";

constexpr const char* divides_first = R"(
    top[r] = max[c in @](score[r, c])
    total[r] = sum[c in @](exp(score[r, c] - top[r]))
    p[r, c] = exp(score[r, c] - top[r]) / total[r]
    o[i, d] = sum[j in @](v[j, d] * p[i, j]))";

constexpr const char* masks_and_scales = R"(
    masked[i, j] = if j <= i then score[i, j] / 2 else -inf
    top[i] = max[j in @](if j <= i then score[i, j] / 2 else -inf)
    shifted[i, j] = masked[i, j] - top[i]
    inverse[i] = 1 / sum[j in @](exp(shifted[i, j]))
    mean[i, d] = sum[j in @](inverse[i] * exp(shifted[i, j]) * v[j, d])
    o[i, d] = mean[i, d] + top[i] - log(inverse[i]))";

/// The first row has no key, and the others may have none but -inf.
constexpr const char* masks_the_weights = R"(
    visible[i, j] = j < i
    top[i] = max[j in @](if visible[i, j] then score[i, j] else -inf)
    e[i, j] = if visible[i, j] then exp(score[i, j] - top[i]) else 0
    total[i] = sum[j in @](e[i, j])
    o[i, d] = sum[j in @](e[i, j] * v[j, d]) / (total[i] + 1))";

constexpr const char* masks_twice = R"(
    masked[i, j] = if j >= i then -inf else score[i, j]
    top[i] = max[j in @](masked[i, j])
    total[i] = sum[j in @](exp(masked[i, j] - top[i]))
    o[i, d] = sum[j in @](if j >= i then 0 else exp(masked[i, j] - top[i]) / total[i] * v[j, d]))";

constexpr const char* scales_last = R"(
    scale = rsqrt(D)
    top[i] = max[j in @](score[i, j])
    e[i, j] = exp(scale * (score[i, j] - top[i]))
    total[i] = sum[j in @](e[i, j])
    o[i, d] = sum[j in @](e[i, j] * v[j, d]) / total[i])";

/// Rows of `x` get a first block of -inf, nothing but -inf, an infinity, a NaN and a steep rise.
std::vector<float> values(const Function& run, int64_t size) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Buffer<float> q({size, 3}), k({size, 3}), v({size, 3}), x({size, size}), o({size, 3});
  for (Buffer<float>* input : {&q, &k, &v, &x}) {
    std::ranges::generate(*input, [&] { return normal(random); });
  }
  for (int64_t j = 0; j < size && size > 20; ++j) {
    x(15, j) = j < 9 ? -infinity : 0;
    x(16, j) = -infinity;
    x(17, j) = j == 13 ? infinity : 0;
    x(18, j) = j == 13 ? NAN : 0;
    x(19, j) = 30.0F * static_cast<float>(j);
  }
  run(q, k, v, x, o);
  return {o.begin(), o.end()};
}

void expect_same_values(const std::string& text) {
  SCOPED_TRACE(text);
  const Kernel kernel = Kernel::parse("kernel attention" + text);
  Schedule plain;
  plain["top"].compute_root();
  Schedule online;
  online["o"].online_softmax("block", 4).reorder("block", "d").vectorize("d", 4);
  online["block_max"].compute_at("o", "block");
  const Function two_passes = kernel.jit(plain);
  const Function one_pass = kernel.jit(online);
  for (const int64_t size : {0, 1, 23}) {
    EXPECT_THAT(values(one_pass, size), testing::Pointwise(testing::NanSensitiveFloatNear(2e-4F),
                                                           values(two_passes, size)));
  }
}

TEST(OnlineSoftmax, KeepsTheValuesOfEverySpelling) {
  expect_same_values(attention("0..i + 1", divides_last));
  expect_same_values(attention("max(i - 6, 0)..i", divides_last));
  expect_same_values(attention("0..S", masks_and_scales));
  expect_same_values(attention("0..S", scales_last + std::string(" + top[i]")));
}

TEST(OnlineSoftmax, AnEmptySumOfNormalizedWeightsIsZero) {
  expect_same_values(attention("5..S - 20", divides_first));
  expect_same_values(attention("0..S", divides_first));
}

TEST(OnlineSoftmax, ARowWhoseWeightsAreAllMaskedHasSumsOfZero) {
  expect_same_values(attention("0..S", masks_the_weights));
  expect_same_values(attention("0..S", masks_twice));
}

TEST(OnlineSoftmax, IsChosenForEverySpelling) {
  for (const char* body : {divides_last, divides_first, masks_and_scales, masks_the_weights,
                           masks_twice, scales_last}) {
    const std::string text = attention("0..S", body);
    const std::string chosen = to_string(compiled(text, "", true).schedule, "k");
    EXPECT_THAT(chosen, HasSubstr(".online_softmax("));
    EXPECT_THAT(chosen, HasSubstr("score.compute_at("));
  }
}

TEST(OnlineSoftmax, IsNotChosenWhereItIsForbiddenOrSavesNothing) {
  const auto chosen = [](const std::string& text, const std::string& chains) {
    return to_string(compiled(text, chains, true).schedule, "k");
  };
  EXPECT_THAT(chosen(attention("0..S", divides_last), "total.strict()"), Not(HasSubstr("online")));
  EXPECT_THAT(chosen(attention("0..S", divides_last + std::string(" + e[i, 0]")), ""),
              Not(HasSubstr("online")));
  EXPECT_THAT(chosen(softmax, ""), Not(HasSubstr("online")));
  std::string any_sign = attention("0..S", scales_last);
  any_sign.replace(any_sign.find("rsqrt(D)"), 8, "x[0, 0]");
  EXPECT_THAT(chosen(any_sign, ""), Not(HasSubstr("online")));
}

TEST(OnlineSoftmax, HoldsOneBlockOfScoresAndComputesEachOnce) {
  const std::string loops = to_string(compiled(attention("0..i + 1", divides_last), R"(
    o.online_softmax(block, 32).split(i, strip, i, 8).reorder(block, i, d)
    score.compute_at(o, block)      block_max.compute_at(o, block)  block_exp.compute_at(o, block)
    block_total.compute_at(o, block)  block_o.compute_at(o, block))")
                                          .nest.run);
  EXPECT_THAT(loops, HasSubstr("allocate score: f32[8, 32]"));
  EXPECT_EQ(loops.find("q["), loops.rfind("q["));
  EXPECT_THAT(loops, Not(HasSubstr("top")));
}

}  // namespace
}  // namespace weft::test
