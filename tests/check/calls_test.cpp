// A call means what the same statements mean when they are written out in its place.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <string>
#include <vector>

#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "ir/interpreter/interpret.h"
#include "ir/limits.h"
#include "ir/print_syntax.h"

namespace weft::frontend {
namespace {

namespace interpreter = ir::interpreter;
using testing::AllOf;
using testing::HasSubstr;

constexpr const char* library = R"(
kernel scale(v: f32[K], factor: f32 = 2) -> (r: f32[K]) { r[i] = v[i] * factor }
kernel dot(a: f32[K], b: f32[K]) -> (r: f32) { r = sum[t](a[t] * b[t]) }
kernel both(v: f32[K]) -> (low: f32[K], high: f32[K]) { high[i] = low[i] + 1  low[i] = -v[i] }
kernel edges(v: f32[K], outside: f32) -> (r: f32[K]) {
  let p = pad(v, -outside)
  r[i] = p[i - 1] + p[i + 1]
}
kernel running(v: f32[K]) -> (r: f32[K]) {
  let so_far: f32[K]
  so_far[i] = v[i] + (if i == 0 then 0 else so_far[i - 1])
  r[i] = so_far[i]
}
kernel tally(v: f32[K]) -> (r: f32[K]) {
  r[i] = 1
  r[i // 2] += v[i]
  for i in 1..K { r[i] += r[i - 1] }
}
kernel bump(inout total: f32[K], v: f32[K]) -> () { for i in 1..K { total[i] += v[i - 1] } }
kernel first(v: f32[K], count: i64) -> (r: f32) { r = sum[i in 0..count](v[i]) }
kernel repeat(v: f32[K], count: i64) -> (r: f32[count]) { r[i] = v[0] + i }
kernel halves(v: f32[2 * K]) -> (r: f32[K]) { r[i] = v[i] - v[K + i] }
kernel twice(v: f32[K]) -> (r: f32[K]) { once = scale(v)  r = scale(once, 3) }
kernel weigh(v: f32[K], u: f32[K]) -> (r: f32[K]) { norm = sum[i](u[i])  r[i] = v[i] * norm }
kernel present(A: f32[K, K] as csr) -> (r: f32[K, K] as csr) { r[i, j] = f32(stored(A[i, j])) }
)";

syntax::Kernel parsed(const std::string& text) {
  return parse(std::make_shared<ir::SourceFile>(ir::SourceFile{"k.weft", text})).kernels.back();
}

std::string in_kernel(const std::string& statements) {
  return library +
         ("kernel k(x: f32[T, N], w: f32[N], z: f32[M], ids: i32[T]) -> (y: f32[T, N]) {\n" +
          statements + "\n}");
}

/// Throws what the checker or the interpreter does.
std::vector<float> run(const std::string& text) {
  const ir::Program program = check(parsed(text));
  std::vector<float> x{3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
  std::vector<float> w{2, 7, 1, 8};
  std::vector<float> z{1, 2, 3};
  std::vector<int32_t> ids{2, 0, 1};
  std::vector<float> y(x.size());
  const std::vector<ir::Symbol>& parameters = program.parameters;
  interpreter::interpret(program, {{parameters[0], {{3, 4}, x.data()}},
                                   {parameters[1], {{4}, w.data()}},
                                   {parameters[2], {{3}, z.data()}},
                                   {parameters[3], {{3}, ids.data()}},
                                   {parameters[4], {{3, 4}, y.data()}}});
  return y;
}

std::string error_of(const std::string& text) try {
  run(text);
  return "no error";
} catch (const ir::Error& error) {
  return error.what();
}

struct Case {
  const char* text;
  const char* expected;
};

constexpr Case meanings[] = {
    {"y[t] = scale(x[t])", "y[t, i] = x[t, i] * 2"},
    {"s = scale(w, 3)  y[t, i] = s[i]", "y[t, i] = w[i] * 3"},
    {"y[t] = scale(x[ids[t]] + w, z[t])", "y[t, i] = (x[ids[t], i] + w[i]) * z[t]"},
    {"y[t] = scale(1, t)", "y[t, i] = t"},
    {"y[t] = scale(w, sum[i](x[t, i]))", "y[t, i] = w[i] * sum[j](x[t, j])"},
    {"y[t] = scale(x[argmax[s](z[s])])", "y[t, i] = x[2, i] * 2"},
    {"y[t] = scale(if t == 0 then w else y[t - 1])",
     "y[t, i] = 2 * (if t == 0 then w[i] else y[t - 1, i])"},
    // A mapped target covers only what is read of it, and still gives ranges.
    {"s[t] = scale(x[t - 1])  y[t, i] = if t == 0 then 0 else s[t, i] + sum[j](s[t, j])",
     "y[t, i] = if t == 0 then 0 else 2 * x[t - 1, i] + sum[j](2 * x[t - 1, j])"},
    {"d[t, s] = dot(x[t], x[s])  y[t, i] = sum[s](d[t, s])",
     "y[t, i] = sum[s, j](x[t, j] * x[s, j])"},
    {"a[t], b[t] = both(x[t])  y[t, i] = a[t, i] * b[t, i]", "y[t, i] = -x[t, i] * (1 - x[t, i])"},
    {"y[t] = edges(x[t], z[1])", "let p = pad(x, -2)  y[t, i] = p[t, i - 1] + p[t, i + 1]"},
    {"y[t] = edges(w, 1)", "let p = pad(w, -1)  y[t, i] = p[i - 1] + p[i + 1]"},
    {"s[t] = running(x[t])  y[t, i] = s[t, i]", "y[t, i] = sum[j in 0..i + 1](x[t, j])"},
    {"y[t] = tally(x[t])  y[t, 0] += 1",
     "y[t, i] = 1  y[t, i // 2] += x[t, i]  for i in 1..N { y[t, i] += y[t, i - 1] }  y[t, 0] += "
     "1"},
    // A read above the call sees what the call gives, and not what its updates start from.
    {"let s: f32[N]  y[t, i] = s[i]  s = tally(w)",
     "let s: f32[N]  s[i] = 1  s[i // 2] += w[i]  for i in 1..N { s[i] += s[i - 1] }  "
     "y[t, i] = s[i]"},
    {"let s: f32[N]  s[i] = w[i]  s[0] += 1  bump(s, s)  bump(s, w)  y[t, i] = s[i]",
     "y[t, i] = w[i] + (if i == 0 then 1 else 2 * w[i - 1]) + (if i == 1 then 1 else 0)"},
    {"s[t] = first(w, t + 1)  y[t, i] = s[t]", "y[t, i] = sum[j in 0..t + 1](w[j])"},
    {"y[t] = repeat(x[t], N)", "y[t, i] = x[t, 0] + i"},
    {"s = halves(w)  y[t, i] = sum[j](s[j])", "y[t, i] = w[0] + w[1] - w[2] - w[3]"},
    {"y[t] = twice(x[t])", "y[t, i] = x[t, i] * 6"},
    // Names that the call would take are the caller's to use.
    {"y_norm = 5  i = 3  y[t] = weigh(x[t] * y_norm * i, w)", "y[t, i] = x[t, i] * 15 * 18"},
};

TEST(Calls, MeanTheirKernelsStatements) {
  for (const auto& [text, expected] : meanings) {
    EXPECT_EQ(run(in_kernel(text)), run(in_kernel(expected))) << text;
    const std::string printed = syntax::to_string(parsed(in_kernel(text)));
    EXPECT_EQ(syntax::to_string(parsed(printed)), printed);
    EXPECT_EQ(run(printed), run(in_kernel(expected))) << printed;
  }
}

TEST(Calls, NameTemporariesAfterTheTargetAndMapThemOnlyAsNeeded) {
  std::map<std::string, int> ranks;
  for (const auto& [symbol, tensor] :
       check(parsed(in_kernel("s[t] = weigh(x[t] + 1, w)  y[t] = twice(s[t])"))).tensors) {
    ranks[symbol.name()] = tensor.rank;
  }
  std::erase_if(ranks,
                [](const auto& entry) { return entry.first.find('_') == std::string::npos; });
  EXPECT_EQ(ranks, (std::map<std::string, int>{{"s_v", 2}, {"s_norm", 0}, {"y_once", 2}}));
}

constexpr Case refusals[] = {
    {"y[t] = scal(x[t])", "there is no function `scal`"},
    {"y[t, i] = 1 + dot(w, w)", "is called by a whole statement"},
    {"a, b = neither(w)", "there is no kernel `neither`"},
    {"a, b = w", "only the call of a kernel has several targets"},
    {"y(t) = 1", "a tensor is subscripted with square brackets"},
    {"y[t] = scale()", "`scale` takes 2 arguments, not 0"},
    {"y[t] = scale(w, 1, 2)", "help: call it as in `r = scale(v, factor)`"},
    {"a = both(w)", "`both` has 2 outputs, not 1"},
    {"a, a = both(w)", "`a` is a target twice"},
    {"a[t], b[s] = both(w)", "`b` has other indices than `a`"},
    {"w = scale(w)", "`w` is an input, which cannot be written"},
    {"y = scale(w)", "`y` has 2 dimensions, but is given 0 indices and the 1 dimension of `r`"},
    {"let s: f64[N]  s = scale(w)", "`s` is f64, but `r` of `scale` is f32"},
    {"y[t] = scale(ids)", "`v` of `scale` is f32, but `ids[i0]` is i32"},
    {"y[t] = scale(x)", "`v` of `scale` has 1 dimension, but this leaves 2 of `x`"},
    {"y[t] = scale(w[t])", "`w[t]` is a single value"},
    {"y[t] = scale(w, w)", "`w` has 1 dimension, but is given 0 subscripts"},
    {"s = scale(0)", "nothing in this call gives the size `K` of `scale`"},
    {"let s: f32[N + 1]  s = scale(w)",
     "needs dimension 0 of its `r` to be `N`, but it is `N + 1`"},
    {"s = dot(w, z)  y[t, i] = s", "`dot` needs dimension 0 of its `b` to be 4, but it is 3"},
    {"s = halves(z)  y[t, i] = 0", "`halves` needs dimension 0 of its `v` to be 2, but it is 3"},
    {"y[t] = repeat(w, t)", "`count` of `repeat` is in a shape"},
    {"y[t] = edges(w, t)", "this padding would vary"},
    {"s[t] = running(x[t + 1])", "`t` needs a range"},
    {"s[t] = scale(s[t - 1])", "`s` is used before its definition"},
    {"y[t] = tally(if t == 0 then w else y[t - 1])", "depends on its own result"},
    {"bump(w, w)", "`w` is an input, which cannot be written"},
    {"y[t, i] = 0  bump(y[0], w)", "so it takes a whole tensor"},
    {"let d: f32[N, N]  d[i, j] = 0  s = present(d)", "this call does not pass one"},
    {"let d: f32[N, N]  d[i, j] = 0  s[t] = present(d)", "`r` is sparse"},
    {"y[t] = k(x, w, z, ids)", "`k` calls itself (k -> k)"},
};

TEST(Calls, AreRefusedWithTheReason) {
  for (const auto& [text, expected] : refusals) {
    EXPECT_THAT(error_of(in_kernel(text)), HasSubstr(expected)) << text;
  }
}

TEST(Calls, LeadErrorsBackThroughEachCaller) {
  const auto through_two_calls = [](const std::string& value) {
    return error_of(
        "kernel inner(v: f32[K]) -> (r: f32[K]) { r[i] = " + value +
        " }\nkernel outer(v: f32[K]) -> (r: f32[K]) { r = inner(v) }\n"
        "kernel k(x: f32[T, N], w: f32[N], z: f32[M], ids: i32[T]) -> (y: f32[T, N]) {\n"
        "y[t] = outer(x[t]) }");
  };
  for (const char* value : {"u[i]", "v[i + 1]"}) {
    EXPECT_THAT(through_two_calls(value),
                AllOf(testing::StartsWith("k.weft:1:49: error"),
                      testing::EndsWith("\nnote: called from k.weft:2:46\n"
                                        "note: called from k.weft:4:8")));
  }
}

TEST(Calls, LeaveTheNamesOfFunctionsToFunctions) {
  EXPECT_NO_THROW(check(parsed("kernel exp(x: f32[N]) -> (y: f32[N]) { y[i] = exp(x[i]) }")));
}

TEST(Calls, HaveLimits) {
  const auto nested = [](int depth, const char* body) {
    std::string text = "kernel k0(x: f32[N]) -> (y: f32[N]) { y[i] = x[i] + 1 }\n";
    for (int level = 1; level <= depth; ++level) {
      text += fmt::format("kernel k{}(x: f32[N]) -> (y: f32[N]) {{ {} }}\n", level,
                          fmt::format(fmt::runtime(body), level - 1));
    }
    return text;
  };
  EXPECT_NO_THROW(check(parsed(nested(ir::max_call_depth, "y = k{0}(x)"))));
  EXPECT_THAT(error_of(nested(ir::max_call_depth + 1, "y = k{0}(x)")),
              HasSubstr("calls are nested more than 32 deep"));
  EXPECT_THAT(error_of(nested(30, "t = k{0}(x)  y = k{0}(t)")),
              HasSubstr("the calls of `k13` come to more than 4096 statements"));
}

}  // namespace
}  // namespace weft::frontend
