#include "tests/fuzz/control_program.h"

#include <fmt/core.h>

namespace weft::fuzz {
namespace {

/// `{0}` stands for what comes before a sample's subscript, and `{1}` for the block's input.
std::string gated_block(Random& random, std::string_view step, std::string_view input) {
  const char* gate =
      random.pick({"sum[k]({1}[{0}b, k] * w[0, k]) % 3 == 0", "key[b] > 0", "key[0] % 2 == 0",
                   "{1}[{0}b, 0] > 0 and key[b] % 2 == 0", "any[k](key[b] == w[k, 0])"});
  const char* result = random.pick(
      {"if open[{0}b] then {1}[{0}b, d] + delta[{0}b, d] else {1}[{0}b, d]",
       "if open[{0}b] then 1 else delta[{0}b, D - 1 - d]",
       "if open[{0}b] then (if key[b] % 3 == 0 then delta[{0}b, d] else 2) else hidden[{0}b, d]",
       "if open[{0}b] and d % 2 == 0 then sum[k](hidden[{0}b, k] * w[d, k]) else key[b]",
       "if b > 0 and open[{0}b] then delta[{0}b - 1, d] else 0",
       "if not open[{0}b] or {1}[{0}b, d] > 1 then delta[{0}b, d] else key[b]"});
  const std::string open = fmt::format("  open[{{0}}b] = {}\n", gate);
  const bool is_late = random.percent(30);
  const std::string text = fmt::format(
      "{}  hidden[{{0}}b, f] = max(sum[k]({{1}}[{{0}}b, k] * w[k, f]), 0)\n"
      "  delta[{{0}}b, d] = sum[f in 0..D](hidden[{{0}}b, f] * w[d, f]) % 17\n"
      "{}  next[{{0}}b, d] = {}\n",
      is_late ? "" : open, is_late ? open : "", result);
  return fmt::format(fmt::runtime(text), step, input);
}

RandomProgram branches(Random& random) {
  const std::string head =
      fmt::format("kernel fuzzed(x: i32[B, D], key: i32[B], {}w: i32[D, D]) -> (y: i32[B, D]) {{\n",
                  random.pick({"", "const "}));
  const std::string body =
      random.percent(50) ? gated_block(random, "", "x") + "  y[b, d] = next[b, d]\n"
                         : "  let h: i32[4, B, D]\n" + gated_block(random, "l, ", "h") +
                               "  h[l, b, d] = if l == 0 then x[b, d] else next[l - 1, b, d]\n"
                               "  y[b, d] = h[3, b, d]\n";
  return {head + body + "}\n", {"B", "D"}, {}, {{{"B"}, {"D"}, {"D"}, {"D"}}}};
}

/// A child has a lesser key, so there is no cycle, unless only its elements keep clear of one.
RandomProgram recursion(Random& random) {
  const char* body = random.pick({
      "  h[n, j] = if key[at_N_0[n]] >= key[n] or key[at_N_1[n]] >= key[n] then x[n, j]\n"
      "    else sum[k](h[at_N_0[n], k] * w[k, j] + h[at_N_1[n], k] * w[j, k]) % 19\n",
      "  let c: i32[N, D]\n"
      "  left[n, k] = if key[at_N_0[n]] < key[n] then h[at_N_0[n], k] else 0\n"
      "  g[n, j] = x[n, j] + sum[k](left[n, k] * w[k, j])\n"
      "  c[n, j] = g[n, j] + (if key[at_N_1[n]] < key[n] then c[at_N_1[n], j] else 1)\n"
      "  h[n, j] = c[n, D - 1 - j] % 7 * g[n, j]\n",
      "  sent[m, j] = sum[k](h[m, k] * w[k, j]) % 5\n"
      "  h[n, j] = x[n, j] + sum[m in 0..N](if key[m] < key[n] and at_N_0[m] % 3 == n % 3 then "
      "sent[m, j] else 0)\n",
      "  h[n, j] = x[n, j] + sum[p in ends_N_2[n] // 2..ends_N_2[n]](\n"
      "    if key[at_N_0[p]] < key[n] then h[at_N_0[p], j] else 0)\n",
      "  h[n, j] = x[n, j] + (if j > 0 then h[at_N_0[n], j - 1] else 0)\n"
      "    + (if j == D - 1 and key[at_N_1[n]] < key[n] then h[at_N_1[n], j] else 0)\n",
      "  let t: i32[2, N, D]\n"
      "  child[s, n] = if s == 0 then at_N_0[n] else at_N_1[n]\n"
      "  t[s, n, j] = if key[child[s, n]] < key[n] then max[k](t[s, child[s, n], k] + w[k, j]) "
      "else x[n, j]\n"
      "  h[n, j] = t[0, n, j] - t[1, n, j]\n",
  });
  return {fmt::format("kernel fuzzed(x: i32[N, D], key: i32[N], {}w: i32[D, D], at_N_0: i32[N], "
                      "at_N_1: i32[N],\n"
                      "              ends_N_2: i32[N]) -> (h: i32[N, D]) {{\n{}}}\n",
                      random.pick({"", "const "}), body),
          {"N", "D"},
          {},
          {{{"N"}, {"N"}, {"D"}, {"D"}}}};
}

}  // namespace

RandomProgram random_control_program(Random& random) {
  return random.percent(50) ? branches(random) : recursion(random);
}

}  // namespace weft::fuzz
