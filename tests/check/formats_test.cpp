#include <fmt/core.h>
#include <gmock/gmock.h>

#include <memory>
#include <string>
#include <vector>

#include "frontend/check/check.h"
#include "frontend/check/effects.h"
#include "frontend/parse/parse.h"
#include "ir/print.h"
#include "ir/print_syntax.h"
#include "ir/resolve_format.h"

namespace weft::frontend {
namespace {

SourceUnit parsed(const std::string& text) {
  return parse(std::make_shared<ir::SourceFile>(ir::SourceFile{"k.weft", text}));
}

std::string described(const ir::Format& format) {
  return encoded(format) + " " + ir::to_string(format.index_type);
}

struct Case {
  const char* text;
  const char* expected;
};

constexpr Case types[] = {
    {"f32[N, N] as csr", "d0 c1 i32 0.0"},
    {"f32[N, N] as csc index i64", "d1 c0 i64 0.0"},
    {"f32[N, N] as dcsr index i32 fill -inf", "c0 c1 i32 -inf"},
    {"bool[N] as coo fill true", "c0 i32 true"},
    {"i8[N, N, N] as coo fill -128", "c0 s1 s2 i32 -128"},
    {"f64[N, N, N] as csf fill -0.0", "c0 c1 c2 i32 -0.0"},
    {"u8[N, N] as bsr(2, 4)", "d0/2 c1/4 d0%2 d1%4 i32 0"},
    {"u8[N, N] as (dense, dense)", "d0 d1 i32 0"},
    {"u8[N, N, N] as (bitmap, hash, dense) order(2, 0, 1)", "b2 h0 d1 i32 0"},
};

TEST(Formats, BecomeLevelsAndPrintAsTheyWereWritten) {
  for (const auto& [type, expected] : types) {
    const syntax::Kernel kernel =
        parsed(fmt::format("kernel k(A: {}) -> () {{}}", type)).kernels[0];
    EXPECT_THAT(syntax::to_string(kernel), testing::HasSubstr(type));
    const ir::Program program = check(kernel);
    const ir::Tensor& tensor = program.tensor(program.parameters[0]);
    EXPECT_EQ(described(tensor.format.value_or(ir::Format())) + " " + to_string(tensor.fill),
              expected);
  }
}

TEST(Formats, LeaveTheNameIndexFree) {
  const ir::Program program = check(
      parsed("kernel k(x: f32[N]) -> () { let index: f32[N] as coo  index[i] = x[i] }").kernels[0]);
  EXPECT_EQ(program.statements.size(), 1);
}

constexpr Case directives[] = {
    {"csc", "d1 c0 i32"},
    {"bsr(4, 2), i64", "d0/4 c1/2 d0%4 d1%2 i64"},
    {"dense, hash", "d0 h1 i32"},
    {"compressed, singleton, order(1, 0), i64", "c1 s0 i64"},
    {"cst", "1:23: error: there is no format `cst`"},
    {"dense, sparse", "1:30: error: there is no level `sparse`"},
    {"bsr", "`bsr` takes the rows and the columns of a block"},
    {"bsr(2, -2)", "`-2` is out of place in a format"},
    {"csr, dense", "`dense` is out of place in a format"},
    {"csr, i64, i32", "`i32` is out of place in a format"},
    {"csr, order(1, 0)", "`csr` has its own order"},
    {"", "`t` has rank 2, but its format lists 0 levels"},
};

TEST(Formats, AreReadFromDirectives) {
  for (const auto& [arguments, expected] : directives) {
    const SourceUnit unit = parsed(fmt::format("schedule k {{ t.format({}) }}", arguments));
    const schedule::Directive& directive = unit.schedules[0].schedule.chains[0].directives[0];
    try {
      const syntax::Format format =
          ir::format_of_arguments(directive.arguments, directive.name.location);
      EXPECT_EQ(described(ir::resolve_format(format, "t", 2)), expected);
      const syntax::Format again = ir::format_of_arguments(ir::arguments_of_format(format), {});
      EXPECT_EQ(described(ir::resolve_format(again, "t", 2)), expected);
    } catch (const ir::Error& error) {
      EXPECT_THAT(error.what(), testing::HasSubstr(expected));
    }
  }
}

TEST(Formats, AreNeverUpdated) {
  const ir::Program program = check(parsed(R"(
    kernel k(x: f32[N]) -> (y: f32[N] as coo, before: f32[N], after: f32[N]) {
      y[i] = x[i]
      before[i] = y[i]
      y[0] += 1
      after[i] = y[i]
    })")
                                        .kernels[0]);
  const auto name = [&](const ir::Symbol& tensor) {
    return (program.tensor(tensor).format ? "sparse " : "") + tensor.name();
  };
  std::vector<std::string> flow;
  for (const ir::Statement& statement : program.statements) {
    flow.push_back(name(*written_by(statement).begin()));
    for (const ir::Expr& read : reads_of(program, expressions_of(statement).back())) {
      flow.back() += fmt::format(" from {}@{}", name(read.symbol()), version(read));
    }
  }
  EXPECT_THAT(flow, testing::ElementsAre("y from x@0", "before from y@0", "y", "sparse y from y@1",
                                         "after from sparse y@0"));
  EXPECT_EQ(name(program.parameters[1]), "sparse y");
}

}  // namespace
}  // namespace weft::frontend
