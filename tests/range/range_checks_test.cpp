// Which means each kind of access gets: a proof, an error, a requirement or a check.
#include "frontend/range/range_checks.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>

#include "ir/print.h"
#include "ir/traverse.h"
#include "tests/range/kernels.h"

namespace weft::frontend {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string among_inputs(const std::string& statements) {
  return "(x: f32[N], z: f32[M], g: f32[N, M], lut: f32[256], b: u8[N], a: i32[N], l: i64[N], "
         "o: i32[N + 1], n: i32, inout w: f32[N]) -> (y: f32[N]) {\n" +
         statements + "\n}";
}

/// One word for each statement.
std::string outline(const ir::Program& program, const std::vector<ir::Statement>& statements) {
  std::string text;
  for (const ir::Statement& statement : statements) {
    text += text.empty() ? "" : " ";
    if (const auto* definition = std::get_if<ir::Definition>(&statement.node)) {
      const ir::Tensor& tensor = program.tensor(definition->tensor);
      text += tensor.symbol.name() + (tensor.is_hidden ? fmt::format("/{}", tensor.rank) : "");
    } else if (const auto* block = std::get_if<ir::ForBlock>(&statement.node)) {
      text += "{" + outline(program, block->body) + "}";
    } else {
      text += std::holds_alternative<ir::Check>(statement.node) ? "check" : "update";
    }
  }
  return text;
}

std::string outcome(const ir::Program& unchecked) try {
  const ir::Program program = add_range_checks(unchecked);
  std::string text = outline(program, program.statements);
  for (const ir::Requirement& requirement : program.requirements) {
    text += "; " + to_string(requirement.condition);
  }
  return text;
} catch (const ir::Error& error) {
  return error.what();
}

std::string outcome(const std::string& statements) {
  return outcome(checked(among_inputs(statements)));
}

struct Case {
  const char* statements;
  const char* expected;
};

constexpr Case accepted[] = {
    // Proofs.
    {"y[i] = x[N - 1 - i]", "y"},
    {"y[i] = if i == 0 then 0 else x[i - 1]", "y"},
    {"y[i] = f32(i + 1 < N and x[i + 1] > 0)", "y"},
    {"y[i] = x[i // 2] + x[min(i + 1, N - 1)] + x[(i + n) % N]", "y"},
    {"t[i] = x[i + 1]  y[i] = t[i - 1]", "t y"},
    {"y[i] = sum[j in 0..i + 1, k in j..i](x[j] * x[k + 1])", "y"},
    {"let p = pad(x, reflect)  t[i] = p[i - 1] + p[i + 1]  y[i] = t[i - 1] + t[i + 1]", "t y"},
    {"y[i] = lut[b[i]] + lut[a[i] & 255] + lut[l[i] % 256]", "y"},
    {"c[i] = clamp(l[i], 0, N - 1)  y[i] = x[c[i]]", "c y"},
    {"y[i] = if l[i] >= 0 and l[i] < M then z[l[i]] else 0", "y"},
    {"y[i] = x[argmax[k](x[k])]", "y"},
    {"y[i] = 0  y[a[i]] += 1 where a[i] >= 0 and a[i] < N", "y update"},
    {"unused[i] = x[i + N]  y[i] = 0", "unused y"},
    // Requirements.
    {"y[i] = z[i]", "y; not N >= M + 1"},
    {"y[i] = z[i] * z[i // 2]", "y; not N >= M + 1"},
    {"y[i] = z[i] + z[i + 1]", "y; not (N >= 1 and N >= M)"},
    {"t[i] = z[2 * i + 1]  y[i] = t[i]", "t y; not 2 * N >= M + 1"},
    {"j[i] = i + 2  y[i] = if i < 3 then x[i] else z[j[i]]", "j y; not (N >= 4 and N + 1 >= M)"},
    {"let p = pad(z, wrap)  y[i] = p[i]", "y; not (M == 0 and N >= 1)"},
    // Checks.
    {"y[i] = z[a[i]]", "check y"},
    {"y[i] = if x[i] > 0 then x[i + 1] else 0", "check y"},
    {"y[i] = if l[i] + 1 < M and l[i] >= 0 then z[l[i]] else 0", "check y"},
    {"t[i, j] = z[a[i]] * j  y[i] = sum[j in 0..M](t[i, j])", "t t_fault/1 check y"},
    {"y[i] = 0  for p { y[a[p]] += 1  w[a[p]] += y[a[p]] }", "y check {update update}"},
    {"y[i] = 0  for p { w[i64(y[p])] += 1  y[p] += 1 }", "y {check update update}"},
};

TEST(RangeChecks, UseTheCheapestMeansThatIsExact) {
  for (const auto& [statements, expected] : accepted) {
    EXPECT_EQ(outcome(statements), expected) << statements;
  }
}

constexpr Case refused[] = {
    {"y[i] = x[i + 1]",
     "k.weft:2:8: error: subscript 0 of `x[i + 1]` is out of range at every size: with i = 0, "
     "N = 1 it is 1, and dimension 0 of `x` has the extent 1"},
    {"t[j] = x[j]  y[i] = t[i - 1]", "it is -1"},
    {"y[i] = lut[256]", "it is 256, and dimension 0 of `lut` has the extent 256"},
    {"let t: f32[N]  t[i] = 0  y[i] = t[N]", "subscript 0 of `t[N]` is out of range"},
    {"y[i] = 0  y[i + 1] += x[i]", "subscript 0 of `y[i + 1]` is out of range"},
    {"let t: f32[0]  t[i] = 0  let p = pad(t, edge)  y[i] = p[i]", "has no element to repeat"},
};

constexpr Case recurrences[] = {
    // Proofs.
    {"y[i] = x[i] + (if i == 0 then 0 else y[i - 1])", "y"},
    {"let p = pad(y, 0)  y[i] = x[i] + p[i + 1]", "y"},
    {"let s: i64[N + 1]  s[i] = if i == 0 then 0 else s[i - 1] + l[i - 1]  y[i] = f32(s[i])",
     "s y"},
    {"let u: f32[M, N]  let p = pad(u, reflect)  y[i] = sum[t](u[t, i])  "
     "u[t, i] = if t == 0 then x[i] else p[t - 1, i - 1] + p[t - 1, i + 1]",
     "u y"},
    {"let c: f32[N, N]  rest[i, j] = sum[k in 0..j](c[i, k] * c[j, k])  y[i] = c[N - 1, i]  "
     "c[i, j] = if j > i then 0 else if j == i then sqrt(x[i] - rest[i, i]) else rest[i, j] / c[j, "
     "j]",
     "rest c y"},
    {"let c: f32[N + 1, N + 1]  y[i] = c[0, i]  "
     "c[i, j] = if j <= i + 1 then 0 else min[k in i + 1..j](c[i, k] + c[k, j] + x[k])",
     "c y"},
    {"let d: f32[N + 1, N, N]  y[i] = d[N, 0, i]  "
     "d[k, i, j] = if k == 0 then x[i] else min(d[k - 1, i, j], d[k - 1, i, k - 1] + d[k - 1, k - "
     "1, j])",
     "d y"},
    {"let u: f32[N, N]  u[t, i] = if t == 0 then x[i] else u[t - 1, i] + u[t - 1, i + 1]  y[i] = "
     "u[i, 0]",
     "u y"},
    // Requirements.
    {"let u: f32[M, N]  u[t, i] = if t == 0 then x[i] else u[t - 1, i]  y[i] = u[M - 1, i]",
     "u y; not (M == 0 and N >= 1)"},
    {"let s: f32[N]  s[i] = if i == 0 then 0 else s[i - 1] + z[i]  y[i] = s[N - 1]",
     "s y; not (N >= 2 and N >= M + 1)"},
    {"y[i] = if i < M then x[i] else y[i - M]", "y; not (N >= 1 and M == 0)"},
    // Checks.
    {"y[i] = z[a[i]] + (if i == 0 then 0 else y[i - 1])", "check y"},
    {"y[i] = if i == 0 then 0 else z[i64(y[i - 1])]", "y check"},
    {"let s: i32[N]  s[i] = if i == 0 then 0 else a[s[i - 1]]  y[i] = f32(s[i])", "s check y"},
    {"let h: f32[N, M]  h[i, k] = z[a[i]] + (if i == 0 then 0 else sum[j](h[i - 1, j]))  y[i] = if "
     "x[i] > 0 then sum[k](h[i, k]) else 0",
     "h h_fault/1 check y"},
};

TEST(RangeChecks, FollowDemandThroughRecurrences) {
  for (const auto& [statements, expected] : recurrences) {
    EXPECT_EQ(outcome(statements), expected) << statements;
  }
}

TEST(RangeChecks, ProveThatARecurrenceHoldsPositions) {
  const auto at_size = [](const std::string& value, int64_t size) {
    ir::Program program = checked(
        among_inputs("let s: i32[N]  s[i] = if i == 0 then 0 else " + value + "  y[i] = x[s[i]]"));
    program.fixed[program.sizes[0].size] = ir::constant(ir::Scalar::I64, size);
    return outcome(program);
  };
  for (const char* value :
       {"if x[i] > 0 then i32(i) else s[i - 1]", "min(s[i - 1], max(a[i], 0))",
        "min(i32(i), min[k in 0..i](s[k]))", "i32(argmax[k](x[k] * f32(s[i - 1])))"}) {
    EXPECT_EQ(at_size(value, 1000), "s y") << value;
  }
  for (const char* value : {"s[i - 1] + 1", "min(s[i - 1], a[i])", "min[k in 1..i](s[k])",
                            "max[k in 1..i](s[k])", "max(s[i - 1], i32(i8(i)) + 1000)"}) {
    EXPECT_THAT(at_size(value, 1000), HasSubstr("check")) << value;
  }
  // Here an `i32` cannot hold every position.
  EXPECT_THAT(at_size("if x[i] > 0 then i32(i) else s[i - 1]", int64_t{1} << 32),
              HasSubstr("check"));
}

constexpr Case cycles[] = {
    {"y[i] = y[i] + 1",
     "k.weft:2:8: error: `y[0]` depends on itself: with N = 2, `y[0]` needs `y[0]`"},
    {"let t: f32[N]  t[i] = if i < 2 then 0 else y[i]  y[i] = t[i]",
     "with N = 3, `t[2]` needs `y[2]` needs `t[2]`"},
    {"t[j] = y[j - 1]  y[i] = t[i + 1]", "`y[0]` needs `t[1]` needs `y[0]`"},
    {"let t: f32  t = sum[k](y[k])  y[i] = t", "`t` needs `y[0]` needs `t`"},
    {"y[i] = if i == 0 or i == N - 1 then x[i] else y[i - 1] + y[i + 1]",
     "with N = 4, `y[1]` needs `y[2]` needs `y[1]`"},
    {"let p = pad(y, wrap)  y[i] = p[i - 1]", "`y[0]` needs `y[1]` needs `y[0]`"},
    {"let p = pad(y, edge)  y[i] = p[i - 1]", "`y[0]` needs `y[0]`"},
    {"let t: f32[N * M]  t[j] = t[j]  y[i] = sum[j](t[j])", "`t[0]` needs `t[0]`"},
    {"let t: f32[999]  t[j] = if j == 998 then t[0] else t[j + 1]  y[i] = t[0]",
     "`t[3]` needs ... needs `t[0]`"},
};

TEST(RangeChecks, ShowAnElementThatDependsOnItself) {
  for (const auto& [statements, expected] : cycles) {
    EXPECT_THAT(outcome(statements), HasSubstr(expected)) << statements;
  }
}

TEST(RangeChecks, RefuseOnEntryALagOfZero) {
  const ir::Program program =
      add_range_checks(checked(among_inputs("y[i] = if i < n then x[i] else y[i - n]")));
  std::string message;
  for (const auto& piece : program.requirements.back().message) {
    message += piece.index() == 0 ? std::get<0>(piece) : "{}";
  }
  EXPECT_EQ(message,
            "an element of `y` depends on itself when N = {}, n = {} (for example, with N = 1, n = "
            "0, `y[0]` needs `y[0]`)");
}

TEST(RangeChecks, LeaveCyclesThatAreNotCertain) {
  for (const char* statements :
       {"y[i] = if x[i] > 0 then y[i] else 0", "y[i] = y[a[i]]",
        "t[j] = y[j]  y[i] = if i == 0 then 0 else t[i - 1]",
        "y[i] = if i == N // 2 then 0 else if i < N // 2 then y[i + 1] else y[i - 1]"}) {
    EXPECT_THAT(outcome(statements), Not(HasSubstr("error"))) << statements;
  }
}

TEST(RangeChecks, RefuseWhatIsAlwaysOutOfRange) {
  for (const auto& [statements, expected] : refused) {
    EXPECT_THAT(outcome(statements), HasSubstr(expected));
  }
}

TEST(RangeChecks, UseFixedSizes) {
  ir::Program program = checked("(x: f32[N], k: i64) -> (y: f32[4]) { y[i] = x[i * k] }");
  program.fixed[program.parameters[1]] = ir::constant(ir::Scalar::I64, 3);
  EXPECT_EQ(outcome(program), "y; not N <= 9");
  program.fixed[program.sizes[0].size] = ir::constant(ir::Scalar::I64, 10);
  EXPECT_EQ(outcome(program), "y");
  program.fixed[program.sizes[0].size] = ir::constant(ir::Scalar::I64, 9);
  EXPECT_THAT(outcome(program), HasSubstr("with i = 3 it is 9"));
}

TEST(RangeChecks, BoundOnlyTheArithmeticThatCouldOverflow) {
  const std::string padded = "let p = pad(x, 0)  y[i] = ";
  EXPECT_EQ(outcome(padded + "p[100 * i + n]"), "y");
  EXPECT_THAT(outcome(padded + "p[i * n]"), HasSubstr("abs(f64(N)) * abs(f64(i64(n))) < 1.4"));
  EXPECT_EQ(outcome(padded + "f32(i * 0x5851f42d4c957f2d < n)"), "y");
}

TEST(RangeChecks, ProveAFlattenedSubscript) {
  EXPECT_THAT(outcome(checked("(x: f32[H * W], a: f32[H, W]) -> (y: f32[H, W]) {"
                              "  y[i, j] = x[i * W + j] }")),
              testing::StartsWith("y; "));
}

TEST(RangeChecks, ClampASubscriptThatItsCheckMayRoundDifferently) {
  const auto last_value = [](const std::string& statements) {
    const ir::Program program = add_range_checks(checked(among_inputs(statements)));
    return to_string(std::get<ir::Definition>(program.statements.back().node).value);
  };
  EXPECT_EQ(last_value("t[i] = x[i] * 3 + 1  y[i] = z[i64(t[i])]"),
            "z[max(min(i64(t[i]), M - 1), 0)]");
  EXPECT_EQ(last_value("y[i] = z[i64(x[i])]"), "z[i64(x[i])]");
}

const ir::Expr& only_check(const ir::Program& program) {
  return std::get<ir::Check>(program.statements[0].node).fault;
}

TEST(RangeChecks, LoopOnlyOverIndicesThatMatter) {
  const ir::Program program = add_range_checks(
      checked("(table: f32[V, D], ids: i32[P], offsets: i32[B + 1]) -> (y: f32[B, D]) {"
              "  y[b, d] = sum[p in offsets[b]..offsets[b + 1]](table[ids[p], d]) }"));
  EXPECT_THAT(to_string(only_check(program)), testing::StartsWith("if 0 < D then max(max[b in"));
  EXPECT_THAT(to_string(only_check(program)), Not(HasSubstr("d in")));
  ASSERT_EQ(program.fault_sites.size(), 2);
  EXPECT_EQ(program.fault_sites[1].description, "subscript 0 of `table[ids[p], d]`");
}

TEST(RangeChecks, TestSizesBeforeLoopingOverAStridedAccess) {
  const ir::Program program =
      add_range_checks(checked("(x: f32[H], f: f32[R], s: i32) -> (y: f32[(H - R) // s + 1]) {"
                               "  y[h] = sum[r](x[h * s + r] * f[r]) }"));
  const ir::Expr& fault = only_check(program);
  ASSERT_EQ(fault.op(), ir::Op::If);
  EXPECT_FALSE(ir::contains(fault.arg(0), ir::Op::Reduce));
  EXPECT_EQ(ir::as_integer(fault.arg(1)), 0);
}

std::string stencil_chain(const std::string& first, int length) {
  std::string chain = "t0[i] = " + first + "\n";
  for (int i = 0; i < length; ++i) {
    chain += fmt::format("t{0}[i] = t{1}[i - 1] + t{1}[i] + t{1}[i + 1]\n", i + 1, i);
  }
  return chain + fmt::format("y[i] = t{}[i]", length);
}

TEST(RangeChecks, GrowLinearlyWithLongChains) {
  constexpr int length = 1000;
  const auto statements = [](const std::string& first) {
    return add_range_checks(checked(among_inputs(stencil_chain(first, length)))).statements.size();
  };
  EXPECT_EQ(statements("if i >= 0 and i < N then x[i] else 0"), length + 2);
  EXPECT_EQ(statements("z[a[i % N]]"), 2 * (length + 2));
}

}  // namespace
}  // namespace weft::frontend
