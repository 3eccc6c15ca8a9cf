#include "tests/fuzz/lane_program.h"

#include <fmt/core.h>

#include <string>

namespace weft::fuzz {
namespace {

std::string row_reduction(Random& random) {
  const char* term = random.pick(
      {"A[i, j] * x[j]", "A[i, j] * x[j]", "A[i, j]", "A[i, j] * B[i, j]",
       "A[i, j] * (x[j] - z[i])", "A[i, j] * x[N - 1 - j]", "if stored(A[i, j]) then x[j] else 0",
       "if A[i, j] > 0 then x[j] else 0", "A[i, j] * (if j < i then x[j] else z[i])"});
  return fmt::format("{}[j in {}]({})", random.pick({"sum", "sum", "sum", "sum", "max", "min"}),
                     random.pick({"0..N", "0..N", "0..N", "0..N", "1..N", "0..min(i, N)"}), term);
}

RandomProgram rows(Random& random) {
  const char* type = random.pick({"f32", "f32", "f64", "i32", "i64"});
  const char* format = random.pick(
      {"csr", "csr", "csr", "csc", "csr index i64", "(bitmap, compressed)", "dcsr", "coo"});
  const std::string body = random.pick<std::string>(
      {"y[i] = @", "y[i] = @", "y[i] = 2 * @ + z[i]", "y[i] = if z[i] > 0 then @ else 1",
       "y[i] = z[i]\n  y[i] += @", "t[i] = @\n  y[i] = t[M - 1 - i] + t[i]",
       "t[i] = @\n  y[i] = if i > 0 then t[i] else 0",
       "let t: #[M + 3]\n  t[i] = if i < M then @ else 7\n  y[i] = t[i + 3] + t[i]",
       "t[i] = if 0 <= i and i < M then @ else 7\n  y[i] = t[i - 2] + t[i + 1]",
       "let t: #[3, M] t[s, i] = if s == 0 then z[i] else t[s - 1, M - 1 - i] + @ y[i] = t[2, i]"});
  std::string text = "kernel fuzzed(" + std::string(random.percent(90) ? "const " : "") +
                     "A: #[M, N] as " + format +
                     ", B: #[M, N], x: #[N], z: #[M]) -> (y: #[M]) {\n  " + body + "\n}\n";
  text.replace(text.find('@'), 1, row_reduction(random));
  for (size_t at = text.find('#'); at != std::string::npos; at = text.find('#')) {
    text.replace(at, 1, type);
  }
  return {.text = text, .sizes = {"M", "N"}, .nests = {{{"M"}, {"N"}}}};
}

RandomProgram planes(Random& random) {
  const int count = random.pick({2, 3, 4, 9});
  const int results = random.percent(60) ? count : random.pick({1, 2, 3});
  const std::string text = fmt::format(
      R"(kernel fuzzed(f: {0}[{1}, H, W], m: {0}[{2}, {1}]) -> (g: {0}[{2}, H, W]) {{
  let view = pad(f, {3})
  step[q] = q % 3 - 1
  moved[q, y, x] = view[q, {4}]
  total[y, x] = {5}[q in 0..{1}](moved[q, y, x] * {6})
  mixed[p, y, x] = sum[q in 0..{1}](m[p, q] * {7})
  g[p, y, x] = {8}
}}
)",
      random.pick({"f32", "f32", "f64", "i32", "i16"}), count, results,
      random.pick({"wrap", "edge", "reflect", "0"}),
      random.pick({"y, x", "y - step[q], x + step[q]", "y, x - step[q]", "y + 1, x - q"}),
      random.pick({"sum", "sum", "max"}), random.pick({"m[0, q]", "moved[0, y, x]", "2"}),
      random.pick({"moved[q, y, x]", "(moved[q, y, x] - total[y, x])", "f[q, y, x]"}),
      random.pick({"mixed[p, y, x] + total[y, x]",
                   "max(mixed[p, y, x], mixed[0, y, x]) - total[y, x]",
                   "if total[y, x] > 0 then mixed[p, y, x] else moved[1, y, x]",
                   "mixed[p, y, x] - total[y, max(x - 1, 0)]"}));
  return {.text = text, .sizes = {"H", "W"}, .nests = {{{"H", 8}, {"W", 4}}}};
}

}  // namespace

RandomProgram random_lane_program(Random& random) {
  return random.percent(60) ? rows(random) : planes(random);
}

}  // namespace weft::fuzz
