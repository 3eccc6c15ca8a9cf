// The interpreter is what the compiler is held to, so its own results are written out by hand.
#include "ir/interpreter/interpret.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <limits>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include <numeric>
#include "frontend/check/check.h"
#include "frontend/parse/parse.h"

namespace weft::ir::interpreter {
namespace {

using testing::HasSubstr;

struct Input {
  Shape shape;
  std::vector<double> values;
};

using Inputs = std::map<std::string, Input>;

Input row(std::vector<double> values) {
  return {{std::ssize(values)}, std::move(values)};
}

Program program_from(const std::string& kernel) {
  const auto file = std::make_shared<SourceFile>(SourceFile{"k.weft", "kernel k" + kernel});
  return frontend::check(frontend::parse(file).kernels.front());
}

/// The elements of each result, with `;` between results; or else the error.
std::string run(const Program& program, const Inputs& inputs) try {
  std::map<Symbol, std::vector<int64_t>> memory;
  Operands operands;
  const auto add = [&](const Symbol& parameter, const Shape& shape) {
    memory[parameter].resize(count_elements(program.tensor(parameter), shape));
    operands[parameter] = {shape, memory[parameter].data()};
  };
  for (const Symbol& parameter : program.parameters) {
    if (program.tensor(parameter).role == Role::Output) {
      continue;
    }
    const Input& input = inputs.at(parameter.name());
    add(parameter, input.shape);
    for (int64_t position = 0; position < std::ssize(input.values); ++position) {
      const Value value = from_real(parameter.type(), input.values[position]);
      store(parameter.type(), value, operands[parameter].data, position);
    }
  }
  const Bindings bindings = bind_sizes(program, operands);
  for (const Symbol& parameter : program.parameters) {
    if (!operands.contains(parameter)) {
      add(parameter, shape_of(program.tensor(parameter), bindings));
    }
  }
  interpret(program, operands);

  std::string text;
  for (const Symbol& parameter : program.parameters) {
    const Role role = program.tensor(parameter).role;
    if (role != Role::Output && role != Role::InOut) {
      continue;
    }
    text += text.empty() ? "" : ";";
    for (int64_t position = 0; position < std::ssize(memory[parameter]); ++position) {
      const Value value = load(parameter.type(), operands[parameter].data, position);
      text += (text.empty() ? "" : " ") + to_string(parameter.type(), value);
    }
  }
  return text;
} catch (const Error& error) {
  return error.what();
}

std::string run(const std::string& kernel, const Inputs& inputs = {}) {
  return run(program_from(kernel), inputs);
}

struct ScalarCase {
  const char* type;
  const char* formula;  // Over `a` and `b`.
  double a;
  double b;
  const char* expected;
};

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double nan = std::numeric_limits<double>::quiet_NaN();

const std::vector<ScalarCase> scalar_cases = {
    {"i8", "a + b", 127, 1, "-128"},
    {"u8", "a - b", 0, 1, "255"},
    {"i32", "a // b", -7, 2, "-4"},
    {"i32", "a % b", -7, 2, "1"},
    {"i32", "a % b", 7, -2, "-1"},
    {"i32", "(a // b) | (a % b)", 7, 0, "0"},
    {"i64", "a // b", -infinity, -1, "-9223372036854775808"},
    {"u64", "a // b", infinity, 2, "9223372036854775807"},
    {"u64", "u64(a > b)", infinity, 1, "1"},
    {"i8", "abs(a)", -128, 0, "-128"},
    {"i8", "a << b", 1, 7, "-128"},
    {"i8", "a << b", 1, 8, "0"},
    {"i32", "a << b", 1, -1, "0"},
    {"i32", "a >> b", -8, 100, "-1"},
    {"u32", "a >> b", 8, 32, "0"},
    {"f32", "a // b", -7, 2, "-4"},
    {"f64", "a // b", 1, 0.1, "9"},
    {"f32", "a % b", -7, 2, "1"},
    {"f32", "round(a) + 10 * round(b)", 0.5, 1.5, "20"},
    {"f32", "min(a, b)", 1, nan, "nan"},
    {"f32", "max(a, b)", nan, 1, "nan"},
    {"f32", "f32(i8(a))", 300.5, 0, "127"},
    {"f32", "f32(u8(a))", -3, 0, "0"},
    {"f32", "f32(i32(a))", -2.9, 0, "-2"},
    {"f32", "f32(i32(a))", nan, 0, "0"},
    {"f32", "exp(a)", 1, 0, "2.7182817"},
    {"f64", "sigmoid(a)", -1000, 0, "0"},
    {"u32", "bitcast(u32, bitcast(f32, a))", 0x7f800001, 0, "2139095041"},
    {"f16", "a + b", 2048, 1, "2048"},
    {"f16", "a + b", 2048, 3, "2052"},
    {"f16", "a + b - a", 2048, 1, "0"},
    {"f16", "a + b", 65504, 16, "inf"},
    {"f16", "a / b", 0x1p-23, 2, "5.9604645e-08"},
    {"f16", "a / b", 0x1p-24, 2, "0"},
    {"bf16", "a + b", 256, 1, "256"},
    // Rounding to f32 first would make each of these a tie, and round it down.
    {"f64", "f64(f16(a))", 2049.00000001, 0, "2050"},
    {"i64", "i64(bf16(a + b))", 0x101p32, 1, "1108101562368"},
    {"bool", "a ^ b or not a", 1, 1, "false"},
};

TEST(Interpreter, FollowsTheScalarRules) {
  for (const auto& [type, formula, a, b, expected] : scalar_cases) {
    const std::string kernel =
        fmt::format("(a: {0}, b: {0}) -> (y: {0}) {{ y = {1} }}", type, formula);
    EXPECT_EQ(run(kernel, {{"a", {{}, {a}}}, {"b", {{}, {b}}}}), expected) << kernel;
  }
}

TEST(Interpreter, GivesIdentitiesForEmptyReductions) {
  EXPECT_EQ(
      run(R"((x: f32[N], n: i8[N]) -> (s: f32, p: f32, hi: f32, lo: i8, at: i64, e: bool, a: bool) {
                  s = sum[k](x[k])  p = prod[k](x[k])  hi = max[k](x[k])  lo = min[k](n[k])
                  at = argmax[k](x[k])  e = any[k](x[k] > 0)  a = all[k](x[k] > 0) })",
          {{"x", row({})}, {"n", row({})}}),
      "0; 1; -inf; 127; -1; false; true");
}

TEST(Interpreter, FindsTheFirstBestPosition) {
  const char* kernel =
      "(x: f32[N]) -> (a: i64, b: i64) { a = argmax[k](x[k])  b = argmin[k in 1..N](x[k]) }";
  EXPECT_EQ(run(kernel, {{"x", row({0, 5, 1, 5, 1})}}), "1; 2");
  EXPECT_EQ(run(kernel, {{"x", row({0, 5, nan, 9, nan})}}), "2; 2");
  EXPECT_EQ(run(kernel, {{"x", row({-infinity, infinity})}}), "1; 1");
}

TEST(Interpreter, SearchesNoFurtherThanItMust) {
  const char* kernel = R"((x: f32[N]) -> (a: i64, b: i64, c: i64) {
    a = until[k in 0..1000000000000](x[k] > 4)  b = until[k](x[k] > 9)  c = until[k in 7..2](true) })";
  EXPECT_EQ(run(kernel, {{"x", row({0, 1, 5, 7})}}), "2; 4; 7");
}

TEST(Interpreter, SumsHalvesInSinglePrecision) {
  EXPECT_EQ(run("(x: f16[N]) -> (y: f16) { y = sum[k](x[k]) }", {{"x", row({2048, 1, 1})}}),
            "2050");
}

TEST(Interpreter, PadsAsNumPyDoes) {
  const auto padded = [](const char* mode, const std::vector<double>& values) {
    return run(
        fmt::format("(x: i32[N]) -> (y: i32[9]) {{ let p = pad(x, {})  y[i] = p[i - 3] }}", mode),
        {{"x", row(values)}});
  };
  EXPECT_EQ(padded("7", {1, 2, 3}), "7 7 7 1 2 3 7 7 7");
  EXPECT_EQ(padded("edge", {1, 2, 3}), "1 1 1 1 2 3 3 3 3");
  EXPECT_EQ(padded("reflect", {1, 2, 3}), "2 3 2 1 2 3 2 1 2");
  EXPECT_EQ(padded("reflect", {4}), "4 4 4 4 4 4 4 4 4");
  EXPECT_EQ(padded("wrap", {1, 2}), "2 1 2 1 2 1 2 1 2");
  EXPECT_THAT(padded("edge", {}), HasSubstr("`x` is empty in dimension 0"));
}

TEST(Interpreter, ReadsSeeTheUpdatesAboveThem) {
  EXPECT_EQ(run(R"((inout w: i32[N]) -> (y: i32[N]) {
                  before[i] = w[i]
                  w[i] += w[N - 1 - i]
                  y[i] = 100 * before[i] + w[i] })",
                {{"w", row({1, 2, 4})}}),
            "5 4 5; 105 204 405");
}

TEST(Interpreter, RunsABlocksUpdatesInOrder) {
  const Inputs inputs = {{"w", row({1, 2, 4})}};
  EXPECT_EQ(run("(inout w: i32[N]) -> () { for t in 1..N { w[t] += w[t - 1] } }", inputs), "1 3 7");
  EXPECT_EQ(run("(inout w: i32[N]) -> () { for t in 0..2 { w[i] := w[(i + 1) % N] } }", inputs),
            "4 1 2");
  EXPECT_EQ(run("(inout w: i32[N]) -> () { for t in 0..2 { w[t] := sum[k](w[k]) } }", inputs),
            "7 13 4");
}

TEST(Interpreter, LetsTheLastWriteWinAndWhereSkip) {
  EXPECT_EQ(run("(at: i32[N]) -> (y: i64[2]) { y[b] = -1  y[at[k]] := k where at[k] < 2 }",
                {{"at", row({0, 9, 0})}}),
            "2 -1");
}

TEST(Interpreter, RaisesErrorsOnlyForNeededElements) {
  const auto gather = [](const std::string& body) {
    return run("(x: i32[N], at: i32[P]) -> (y: i32) {\n" + body + "}",
               {{"x", row({5, 6})}, {"at", row({1, 7})}});
  };
  const auto is_refused =
      HasSubstr("error: subscript 0 of `x` is 7, out of range for its extent of 2");
  EXPECT_EQ(gather("t[p] = x[at[p]]  y = t[0]"), "6");
  EXPECT_EQ(gather("let t: i32[P]  t[p] = x[at[p]]  y = t[0]"), "6");
  EXPECT_EQ(gather("y = sum[p in 0..P](if at[p] < N then x[at[p]] else 1)"), "7");
  EXPECT_EQ(gather("let t: i32[P]  t[p] = x[at[p]]  t[0] += 1  y = 3"), "3");
  EXPECT_THAT(gather("let t: i32[P]  t[p] = x[at[p]]  t[0] += 1  y = t[0]"), is_refused);
  EXPECT_THAT(gather("y = i32(any[p](x[at[p]] > 0))"), is_refused);
  EXPECT_THAT(gather("y = x[at[1]]"), HasSubstr("k.weft:2:5: error"));
}

TEST(Interpreter, BindsAndChecksSizes) {
  const char* kernel = "(a: u8[2 * N + 1], b: u8[N]) -> (y: i64[N - 1]) { y[i] = N }";
  const auto with = [&](int64_t a, int64_t b) { return run(kernel, {{"a", {{a}}}, {"b", {{b}}}}); };
  EXPECT_EQ(with(7, 3), "3 3");
  EXPECT_THAT(with(8, 3), HasSubstr("dimension 0 of `a` is 8, but must be"));
  EXPECT_THAT(with(1, 0), HasSubstr("dimension 0 of `y` would be N - 1 = -1, which is negative"));
  EXPECT_THAT(run(kernel, {{"a", {{1, 1}}}, {"b", {{0}}}}),
              HasSubstr("`a` is declared with rank 1"));

  Program program = program_from(kernel);
  program.fixed[program.sizes.front().size] = constant(Scalar::I64, 4);
  EXPECT_THAT(run(program, {{"a", {{7}}}, {"b", {{3}}}}),
              HasSubstr("`N` is 3, but was fixed at 4"));
}

TEST(Interpreter, ComputesEachElementOfALongChainOnce) {
  constexpr int length = 20000;
  std::string body = "t0[i] = x[i]\n";
  for (int link = 1; link <= length; ++link) {
    body += fmt::format("t{0}[i] = max(t{1}[i], t{1}[i]) + 1\n", link, link - 1);
  }
  EXPECT_EQ(run(fmt::format("(x: i32[N]) -> (y: i32[N]) {{ {} y[i] = t{}[i] }}", body, length),
                {{"x", row({1, 2})}}),
            "20001 20002");
}

TEST(Interpreter, FindsTheOrderOfARecurrence) {
  const auto of = [](const std::string& body) {
    return run("(x: i32[N]) -> (y: i32[N]) {" + body + "}", {{"x", row({1, 2, 3, 4, 5})}});
  };
  EXPECT_EQ(of("y[i] = x[i] + (if i == 0 then 0 else y[i - 1])"), "1 3 6 10 15");
  EXPECT_EQ(of("let p = pad(y, 0)  y[i] = x[i] + p[i + 1]"), "15 14 12 9 5");
  EXPECT_EQ(of("y[i] = x[i] + (if i < 2 then y[i + 1] else if i > 2 then y[i - 1] else 0)"),
            "6 5 3 7 12");
  EXPECT_EQ(of("let s: i32[N]  before[i] = sum[k in 0..i](s[k])  y[i] = before[i] + x[i]  s[i] = 2 "
               "* y[i]"),
            "1 4 13 40 121");
  EXPECT_EQ(of("y[i] = if i == 0 then 1 else 2 * y[i - 1]  y[i] += y[0] + x[i]"), "3 5 8 13 22");
}

TEST(Interpreter, ShowsACycleThatTheDataMake) {
  const auto depths = [](std::vector<double> parents) {
    return run(
        "(up: i32[N]) -> (y: i32[N]) {\nabove[n] = y[up[n]]\ny[n] = if up[n] < 0 then 0 else "
        "above[n] + 1 }",
        {{"up", row(std::move(parents))}});
  };
  EXPECT_EQ(depths({2, -1, 3, 1}), "3 0 2 1");
  EXPECT_THAT(depths({2, -1, 3, 2}),
              HasSubstr("k.weft:2:12: error: `y[2]` depends on itself: `y[2]` needs `above[2]` "
                        "needs `y[3]` needs `above[3]` needs `y[2]`"));
  std::vector<double> ring(5000);
  std::iota(ring.begin(), ring.end() - 1, 1);
  EXPECT_THAT(depths(ring), HasSubstr("needs `above[3]` needs ... needs `y[0]`"));
}

TEST(Interpreter, FollowsChainsLongerThanAnyStack) {
  EXPECT_EQ(run("(n: i64) -> (y: i64) { let s: i64[n + 1]  s[i] = if i == 0 then 0 else s[i - 1] + "
                "i  y = s[n] }",
                {{"n", {{}, {1000000}}}}),
            "500000500000");
  // Each term of the sum is the end of a long chain, and the sum is part of the recurrence.
  EXPECT_EQ(run("(n: i64) -> (y: i64) { let s: i64[n, 301]  y = sum[k](s[k, 300]) "
                "s[k, i] = if i == 0 then k else if n < 0 then y else s[k, i - 1] + 1 }",
                {{"n", {{}, {100}}}}),
            "34950");
}

TEST(Interpreter, DoesNotPayForTheTreeOfASharedExpression) {
  Program program = program_from("(x: i64[N]) -> (y: i64[N]) { y[i] = x[i] }");
  Expr& value = std::get<Definition>(program.statements.front().node).value;
  for (int doubling = 0; doubling < 60; ++doubling) {
    value = make(Op::Add, {value, value});
  }
  EXPECT_EQ(run(program, {{"x", row({1, 2})}}), "1152921504606846976 2305843009213693952");
}

}  // namespace
}  // namespace weft::ir::interpreter
