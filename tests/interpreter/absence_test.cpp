// What the entries that a sparse input does not store mean, written out by hand.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <array>
#include <limits>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "ir/interpreter/interpret.h"

namespace weft::ir::interpreter {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

io::Entries listed(const std::map<int64_t, double>& values) {
  io::Entries entries{.shape = {4}, .values = io::Array(dtype_of<double>(), {std::ssize(values)})};
  for (const auto& [coordinate, value] : values) {
    entries.values.elements<double>()[entries.coordinates.size()] = value;
    entries.coordinates.push_back(coordinate);
  }
  return entries;
}

/// The entries that `statements` give the sparse output `y`, or else the error.
std::string run(const std::string& statements, const std::string& fill) try {
  const std::string text = fmt::format(
      "kernel k(A: f64[N] as coo, B: f64[N] as coo, W: f64[N] as coo fill inf, x: f64[N])\n"
      "    -> (y: f64[N] as coo fill {}) {{ {} }}",
      fill, statements);
  const Program program = frontend::check(
      frontend::parse(std::make_shared<SourceFile>(SourceFile{"k.weft", text})).kernels.front());
  std::map<std::string, io::Entries> sparse = {
      {"A", listed({{0, 2}, {1, 0}})}, {"B", listed({{0, -2}, {2, 5}})}, {"W", listed({{0, 1}})}};
  std::array x = {3.0, nan, nan, -inf};
  Operands operands;
  for (const Symbol& parameter : program.parameters) {
    operands[parameter] = {{4}, x.data(), &sparse[parameter.name()]};
  }
  interpret(program, operands);

  std::string entries;
  const io::Entries& y = sparse["y"];
  for (int64_t entry = 0; entry < y.size(); ++entry) {
    entries += fmt::format("{}{}:{}", entry == 0 ? "" : " ", y.point(entry)[0],
                           to_string(Scalar::F64, load(Scalar::F64, y.values.data(), entry)));
  }
  return entries;
} catch (const Error& error) {
  return error.what();
}

struct Case {
  const char* statements;
  const char* expected;
  const char* fill = "0";
};

constexpr Case cases[] = {
    // A stored zero is an ordinary one, and an absent zero decides its product.
    {"y[i] = A[i] * x[i]", "0:6 1:nan"},
    {"y[i] = x[i] * 2 * A[i]", "0:12 1:nan"},
    {"y[i] = (A[i] + B[i]) * x[i]", "0:0 1:nan 2:nan"},
    {"y[i] = -abs(A[i] * 3) * x[i]", "0:-18 1:nan"},
    {"y[i] = (if i > 0 then B[i] else 1) * x[i]", "0:3 2:nan"},
    {"y[i] = (if i > 0 then B[i] else x[i]) * x[i]", "0:9 2:nan"},
    {"let p = pad(A, 0)  y[i] = p[i] * x[i]", "0:6 1:nan"},
    {"y[i] = W[i] + x[i]", "0:4", "inf"},
    {"y[i] = A[i] * W[i]", "0:2 1:nan"},
    // Temporaries and reductions hold plain numbers.
    {"t[i] = A[i]  y[i] = t[i] * x[i]", "0:6 1:nan 2:nan 3:nan"},
    {"y[i] = sum[k in 3..4](A[k]) * x[i]", "1:nan 2:nan 3:nan"},
    // What cancels stays stored.
    {"y[i] = A[i] + B[i]", "0:0 1:0 2:5"},
    {"y[i] = sum[k in i..i + 1](A[k] + B[k])", "0:0 1:0 2:5"},
    {"y[i] = A[i] * B[i]", "0:-4"},
    {"y[i] = A[i] + 1", "0:3 1:1", "1"},
    {"y[i] = A[i]", "0:2 1:0 2:0 3:0", "nan"},
    {"y[i] = if stored(A[i]) then i + 1 else 0", "0:1 1:2"},
    {"y[i] = B[i]  y[i] += 2 where i < 2", "1:2 2:5"},
};

TEST(Absence, DecidesProductsAndSums) {
  for (const auto& [statements, expected, fill] : cases) {
    EXPECT_EQ(run(statements, fill), expected) << statements;
  }
}

TEST(Absence, IsNoExcuseForASubscriptOutOfRange) {
  EXPECT_THAT(run("y[i] = f64(stored(A[i + 1]))", "0"),
              testing::HasSubstr("subscript 0 of `A` is 4, out of range"));
}

}  // namespace
}  // namespace weft::ir::interpreter
