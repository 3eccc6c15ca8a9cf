#include "tests/fuzz/softmax_program.h"

#include <fmt/core.h>

namespace weft::fuzz {

RandomProgram random_softmax_program(Random& random) {
  const char* key =
      random.pick({"j in 0..K", "j in 0..K", "j in 0..min(i + 1, K)", "j in 0..min(i, K)",
                   "j in max(i - 5, 0)..min(i + 3, K)", "j in i..K", "j in 0..ends_K_0[i]",
                   "j in ends_K_0[i] // 2..ends_K_0[i]"});
  const char* product = random.pick(
      {"sum[c](q[i, c] * k[j, c]) * 4096", "k[j, 0] * 2048", "max(q[i, 0] * k[j, 0], -1) * 4096"});
  const char* mask = random.pick({"j <= i", "keep[i, j]"});
  const bool is_masked = random.percent(50);
  const std::string score = is_masked ? fmt::format("if {} then product[i, j] else -inf", mask)
                                      : random.pick({"product[i, j]", "-product[i, j]"});
  const std::string weight =
      is_masked && random.percent(50)
          ? fmt::format("if {} then exp({}[i, j] - top[i]) else 0", mask,
                        random.pick({"product", "score"}))
          : random.pick({"exp(score[i, j] - top[i])", "exp(score[i, j] - top[i])",
                         "exp((score[i, j] - top[i]) / 2)",
                         "exp(abs(q[i, 1]) * (score[i, j] - top[i]))"});
  const char* term = random.pick({"e[i, j] * v[j, d]", "v[j, d] * exp(score[i, j] - top[i])",
                                  "p[i, j] * v[j, d]", "-e[i, j] * f32(keep[i, j]) * v[j, d] / 2"});
  const char* epilogue =
      random.pick({"", " * total[i]", " - total[i] + top[i] / 1024", " + sum[c](q[i, c])"});
  const bool has_second_reader = random.percent(20);
  return {fmt::format("kernel fuzzed(q: f32[Q, 3], k: f32[K, 3], v: f32[K, D], keep: bool[Q, K],\n"
                      "              ends_K_0: i32[Q]) -> (o: f32[Q, D]{6}) {{\n"
                      "  product[i, j] = {1}\n"
                      "  score[i, j] = {2}\n"
                      "  top[i] = max[{0}](score[i, j])\n"
                      "  e[i, j] = {7}\n"
                      "  total[i] = sum[{0}](e[i, j])\n"
                      "  p[i, j] = e[i, j] * total[i]\n"
                      "  o[i, d] = sum[{0}]({3}){4}\n"
                      "{5}}}\n",
                      key, product, score, term, epilogue,
                      has_second_reader ? "  count[i] = total[i]\n" : "",
                      has_second_reader ? ", count: f32[Q]" : "", weight),
          {"Q", "K", "D"},
          {},
          {{{"Q"}, {"K"}, {"K"}, {"D"}}}};
}

}  // namespace weft::fuzz
