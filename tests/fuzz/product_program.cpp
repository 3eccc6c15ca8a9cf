#include "tests/fuzz/product_program.h"

#include <fmt/core.h>

#include <string>

namespace weft::fuzz {
namespace {

struct Types {
  const char* a;
  const char* b;
  const char* sum;
};

struct Operand {
  const char* shape;
  const char* read;
};

}  // namespace

RandomProgram random_product_program(Random& random) {
  const auto types = random.pick<Types>({{"f16", "f16", "f32"},
                                         {"f16", "f16", "f32"},
                                         {"bf16", "bf16", "f32"},
                                         {"i8", "i8", "i32"},
                                         {"u8", "i8", "i32"},
                                         {"i8", "u8", "i32"},
                                         {"u8", "u8", "i32"},
                                         {"f32", "f32", "f32"},
                                         {"f64", "f64", "f64"}});
  const auto a = random.pick<Operand>({{"2, M, K", "a[n, i, k]"},
                                       {"2, M, K", "a[n, i, k]"},
                                       {"2, K, M", "a[n, k, i]"},
                                       {"2, M, K + 1", "a[n, i, k + 1]"},
                                       {"2, M, K", "a[n, M - 1 - i, k]"}});
  const auto b = random.pick<Operand>({{"K, N", "b[k, j]"},
                                       {"N, K", "b[j, k]"},
                                       {"2, K, N", "b[n, k, j]"},
                                       {"K, 2 * N", "b[k, 2 * j]"},
                                       {"N + K", "b[j + k]"}});
  const char* range =
      random.pick({"0..K", "0..K", "0..K", "0..K", "K // 3..K", "0..min(i + 1, K)"});
  const char* addend = random.pick({"", "", " + bias[j]"});
  const char* epilogue =
      random.pick({"", "", "max(product[n, i, j], 0)", "product[n, i, j] - bias[j]"});
  const bool has_epilogue = *epilogue != 0;
  return {fmt::format("kernel fuzzed(a: {0}[{3}], {11}b: {1}[{4}], bias: {2}[N], sizes: u8[M, K])\n"
                      "    -> ({9}: {2}[2, M, N]) {{\n"
                      "  product[n, i, j] = sum[k in {7}]({2}({5}) * {2}({6})){8}\n{10}}}\n",
                      types.a, types.b, types.sum, a.shape, b.shape, a.read, b.read, range, addend,
                      has_epilogue ? "c" : "product",
                      has_epilogue ? fmt::format("  c[n, i, j] = {}\n", epilogue) : "",
                      random.percent(20) ? "const " : ""),
          {"M", "N", "K"},
          {},
          {{{"M"}, {"N"}, {"K"}}}};
}

}  // namespace weft::fuzz
