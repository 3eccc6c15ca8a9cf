#include <limits>

#include "tests/dsl/errors.h"

namespace weft {
namespace {

using testing::HasSubstr;

class Language : public testing::Test {
 protected:
  /// The text of `y[i] = value`, without its left side.
  std::string text_of(const Operand& value) {
    const Output out("y", f32, {N});
    out(i) = f32(value);
    const std::string text = Kernel("k", {x, ids}, {out}).text();
    EXPECT_EQ(Kernel::parse(text).text(), text);
    const size_t start = text.find("= f32(") + 6;
    return text.substr(start, text.rfind(')') - start);
  }

  void build() { Kernel("k", {x, ids}, {y}); }

  Size N{"N"};
  Input x{"x", f32, {N}};
  Input ids{"ids", i32, {N}};
  Output y{"y", f32, {N}};
  Index i{"i"};
  Index j{"j"};
  Index k{"k"};
};

TEST_F(Language, SpellsEveryOperatorFunctionAndReducer) {
  const Expr a = x(i);
  const Expr n = ids(i);
  const double infinity = std::numeric_limits<double>::infinity();
  const std::vector<std::pair<Expr, const char*>> cases = {
      {-(a + 1) * 0.5 - a / N, "-(x[i] + 1) * 0.5 - x[i] / N"},
      {floor_div(n, -2) % 3U, "ids[i] // -2 % 3"},
      {(~n & 1) | (n ^ (n << 1 >> 2)), "~ids[i] & 1 | ids[i] ^ ids[i] << 1 >> 2"},
      {(i == 0 || i != 1) && !(i < 2), "(i == 0 or i != 1) and not i < 2"},
      {(i <= 3) == (4 > i), "(i <= 3) == (4 > i)"},
      {if_then_else(i >= 1 && true, x(i - 1), -infinity),
       "if i >= 1 and true then x[i - 1] else -inf"},
      {i64(n) + std::numeric_limits<int64_t>::min(), "i64(ids[i]) + -9223372036854775808"},
      {bitcast(u32, a), "bitcast(u32, x[i])"},
      {boolean(bf16(f16(f64(a)))), "bool(bf16(f16(f64(x[i]))))"},
      {clamp(abs(a), min(a, 0), max(i, 1)), "clamp(abs(x[i]), min(x[i], 0), max(i, 1))"},
      {pow(sqrt(rsqrt(a)), exp(log(a))), "pow(sqrt(rsqrt(x[i])), exp(log(x[i])))"},
      {sin(cos(tanh(sigmoid(erf(a))))), "sin(cos(tanh(sigmoid(erf(x[i])))))"},
      {floor(ceil(round(a))), "floor(ceil(round(x[i])))"},
      {sum({j, k.in(j, i + 1)}, x(j) * x(k)), "sum[j, k in j..i + 1](x[j] * x[k])"},
      {prod(k.in(0, n), x(k)), "prod[k in 0..ids[i]](x[k])"},
      {max_over(k, x(k)) - min_over(k, x(k)), "max[k](x[k]) - min[k](x[k])"},
      {any(k, x(k) > 0) || all(k, x(k) < 0), "any[k](x[k] > 0) or all[k](x[k] < 0)"},
      {argmax(k, x(k)) - argmin(k, x(k)), "argmax[k](x[k]) - argmin[k](x[k])"},
      {until(k, x(k) > 0), "until[k](x[k] > 0)"},
      {x(std::vector<Operand>{N - 1 - i}), "x[N - 1 - i]"},
  };
  for (const auto& [expr, text] : cases) {
    EXPECT_EQ(text_of(expr), text);
  }
}

TEST_F(Language, SpellsEveryStatementInTheOrderItWasWritten) {
  const Param rate("rate", f32, 0.5);
  const Param bins("bins", i32);
  const InOut total("total", f32);
  const Output best("best", f32);
  const Tensor count("count", i32, {bins + 1});
  const Tensor unused("unused");
  const Padded edged("edged", x, Border::Reflect);
  const Padded filled("filled", x, rate * 2);

  count(i) = 0;
  unused(i) = count(i);
  count(ids(i)).where(ids(i) >= 0).where(ids(i) <= bins) += 1;
  y(i) = edged(i - 1) + filled(i + 1) + f32(count(0));
  best() = total;
  for_block(i.in(0, N), {
                            total() += y(i),
                            for_block(j.in(0, i), {y(j).minimize(total())}),
                            best().maximize(y(i)),
                        });
  y(0).assign(best);
  const Kernel kernel("k", {constant(x), ids, constant(bins), rate, total}, {y, best});
  y(1).assign(0);  // Too late for the kernel.

  EXPECT_EQ(
      kernel.text(),
      R"(kernel k(const x: f32[N], ids: i32[N], const bins: i32, rate: f32 = 0.5, inout total: f32)
    -> (y: f32[N], best: f32) {
  let count: i32[bins + 1]
  let edged = pad(x, reflect)
  let filled = pad(x, rate * 2)
  count[i] = 0
  count[ids[i]] += 1 where ids[i] >= 0 and ids[i] <= bins
  y[i] = edged[i - 1] + filled[i + 1] + f32(count[0])
  best = total
  for i in 0..N {
    total += y[i]
    for j in 0..i {
      y[j] min= total
    }
    best max= y[i]
  }
  y[0] := best
}
)");
  EXPECT_EQ(Kernel::parse(kernel.text()).text(), kernel.text());
}

TEST_F(Language, KeepsATemporaryAfterItsHandleIsGone) {
  const auto doubled = [this](const Operand& at) -> Expr {
    const Tensor twice("twice");
    const Index own("i");
    twice(own) = 2 * x(own);
    return twice(at);
  };
  y(i) = doubled(i);
  EXPECT_THAT(Kernel("k", {x}, {y}).text(), HasSubstr("twice[i] = 2 * x[i]\n  y[i] = twice[i]"));
}

TEST_F(Language, FreesTensorsThatReadEachOther) {
  std::weak_ptr<const detail::SymbolData> watched;
  {
    const InOut a("a", f32, {N});
    const InOut b("b", f32, {N});
    a(i) += b(i) + a(i);
    b(i) += a(i);
    watched = a.data();
  }
  EXPECT_TRUE(watched.expired());
}

TEST_F(Language, PrintsSharedExpressionsAtTheirOwnSize) {
  Expr value = x(i);
  for (int step = 0; step < 100; ++step) {
    value = value * value;
    value += 1;
  }
  y(i) = value;
  const std::string text = Kernel("k", {x}, {y}).text();
  EXPECT_LT(text.size(), 20000);
  EXPECT_THAT(text, HasSubstr("shared_part_0.compute_inline()"));
  EXPECT_EQ(Kernel::parse(text).text(), text);

  const InOut z("z", f32, {N});
  for_block(i, {z(i) += value});
  EXPECT_THAT(error_of([&] { Kernel("k", {x, z}, {}).text(); }), HasSubstr("too often"));
}

TEST_F(Language, RefusesNamesThatTheTextCannotSpell) {
  EXPECT_THAT(error_of([] { Index("two words"); }), error_at(0, "\"two words\" cannot be a name"));
  EXPECT_THAT(error_of([] { Size(""); }), error_at(0, "cannot be a name"));
  EXPECT_THAT(error_of([] { Tensor("sum"); }), error_at(0, "`sum` is a reserved word"));
  EXPECT_THAT(error_of([] { Kernel("1st", {}, {}); }), error_at(0, "cannot be a name"));
  EXPECT_THAT(error_of([] { Schedule()["y"].unroll("i)"); }), error_at(0, "cannot be a name"));
  const Param edge("edge", f32);
  EXPECT_THAT(error_of([&] { Padded("p", x, edge); }), error_at(0, "names a mode of padding"));
}

TEST_F(Language, RefusesTwoObjectsWithOneName) {
  const Index other("k");
  const Expr outer = x(other);
  EXPECT_THAT(error_of([&] { sum(k, outer); }), error_at(0, "two different objects are named `k`"));

  const Tensor first("t");
  const Tensor middle("middle");
  const Tensor second("t");
  first(i) = x(i);
  middle(i) = first(i);
  second(i) = middle(i);
  y(i) = second(i);
  EXPECT_THAT(error_of([&] { build(); }), HasSubstr("two different objects are named `t`"));
}

TEST_F(Language, RefusesAParameterThatIsNotListed) {
  const Param length("length", i64);
  const Output z("z", f32, {length});
  z(i) = 0;
  EXPECT_THAT(error_of([&] { Kernel("k", {}, {z}); }), error_at(3, "does not list it"));
}

TEST_F(Language, RefusesMalformedStatementsAtOnce) {
  EXPECT_THAT(error_of([&] { y(i + 1) = 0; }), error_at(0, "takes indices, not `i + 1`"));
  EXPECT_THAT(error_of([&] { sum({}, x(k)); }), error_at(0, "at least one index"));
  EXPECT_THAT(error_of([&] { Param("p", f32, N); }), error_at(0, "must be a literal"));
  Expr deep = x(i);
  const auto deepen = [&] { deep = deep + 1; };
  const auto go_on = [&] {
    while (true) {
      deepen();
    }
  };
  EXPECT_THAT(error_of(go_on), error_at(6, "more than 2048 operators deep"));
}

TEST_F(Language, AnOperatorsErrorNamesItsOwnLine) {
  const Expr real = x(i);
  const Expr integer = ids(i);
  const Expr mixed = real + integer;
  y(i) = mixed;
  EXPECT_THAT(error_of([&] { build(); }), error_at(2, "i32"));
}

TEST_F(Language, AnAccessesErrorNamesItsOwnLine) {
  const Expr wrong = x(i, 0);
  y(i) = wrong;
  EXPECT_THAT(error_of([&] { build(); }), error_at(2, "`x`"));
}

TEST_F(Language, ALaterSubscriptsErrorNamesItsOwnLine) {
  const Input matrix("matrix", f32, {N, N});
  y(i) = matrix(i, j);
  EXPECT_THAT(error_of([&] { Kernel("k", {matrix}, {y}); }), error_at(1, "`j`"));
}

template <class Left>
concept Definable = requires(Left&& left) { std::forward<Left>(left) = 0; };
static_assert(Definable<Element>);
static_assert(!Definable<Element&>, "a saved element is a value, and defines nothing");
static_assert(!Definable<Expr>, "an input's element is not defined");

TEST_F(Language, ReadsADeclaredTensorBeforeAndInsideItsDefinition) {
  const Tensor state("state", f32, {N});
  const Padded later("later", y, 0);
  const Tensor before("before");
  before(i) = if_then_else(i == 0, 0, state(i - 1));
  state(i) = before(i) + x(i);
  y(i) = state(i) + later(i + 1);

  const std::string text = Kernel("k", {x}, {y}).text();
  EXPECT_EQ(text, R"(kernel k(x: f32[N]) -> (y: f32[N]) {
  let state: f32[N]
  let later = pad(y, 0)
  before[i] = if i == 0 then 0 else state[i - 1]
  state[i] = before[i] + x[i]
  y[i] = state[i] + later[i + 1]
}
)");
  EXPECT_EQ(Kernel::parse(text).text(), text);
}

TEST_F(Language, ShowsACycleAtTheCallersLine) {
  const Tensor undeclared("undeclared");
  undeclared(i) = undeclared(i - 1);
  y(i) = undeclared(i);
  EXPECT_THAT(error_of([&] { build(); }), error_at(2, "(undeclared -> undeclared)"));

  const Output z("z", f32, {N});
  z(i) = z(i) + x(i);
  EXPECT_THAT(error_of([&] { Kernel("k", {x}, {z}).jit(); }), error_at(1, "`z[0]` needs `z[0]`"));
}

TEST_F(Language, SpellsEveryDirective) {
  y(i) = x(i);
  Schedule small;
  small[y].reverse(i).skew(i, j, -2).wavefront(i, j, "front");
  Schedule s;
  s[y].split(i, "io", "ii", 8).split(i, j, k, 4, Tail::RoundUp).fuse(i, j, k).reorder(k, "j", i);
  s["t"].tile(i, j, "io", "jo", "ii", "ji", 6, 16, Tail::Shift).parallel(i).estimate(N, 100);
  const Stage part = s[y].update(1).reduction(0);
  part.vectorize(i).vectorize(i, 8, Tail::Guard).unroll(j).unroll(j, 2);
  s["u"].compute_root().compute_inline().compute_at(y, i).compute_with(part, j).prepare();
  s["v"].store_root().store_at(s[y].update(0), i).fold(i).fold(i, 4).layout(j, i).stream();
  s["w"].pack(x).pack(x, i).prefetch(x, i, 64).prefetch(x(i + 1), i);
  part.accumulate().accumulate(k).rfactor(k, "partial").atomic().strict().automatic();
  s.specialize(N < 8, small);
  const Schedule copy = s;
  s[y].unroll(i);
  small[y].unroll(i);

  const std::string text = Kernel("k", {x}, {y}).scheduled(copy).text();
  EXPECT_THAT(text, testing::EndsWith(R"(schedule k {
  y.split(i, io, ii, 8).split(i, j, k, 4, round_up).fuse(i, j, k).reorder(k, j, i)
  t.tile(i, j, io, jo, ii, ji, 6, 16, shift).parallel(i).estimate(N, 100)
  y.update(1).reduction(0).vectorize(i).vectorize(i, 8, guard).unroll(j).unroll(j, 2)
  u.compute_root().compute_inline().compute_at(y, i).compute_with(y.update(1).reduction(0), j)
   .prepare()
  v.store_root().store_at(y.update(0), i).fold(i).fold(i, 4).layout(j, i).stream()
  w.pack(x).pack(x, i).prefetch(x, i, 64).prefetch(x[i + 1], i)
  y.update(1).reduction(0).accumulate().accumulate(k).rfactor(k, partial).atomic().strict().auto()
  specialize(N < 8) {
    y.reverse(i).skew(i, j, -2).wavefront(i, j, front)
  }
}
)"));
  EXPECT_EQ(Kernel::parse(text).text(), text);
}

TEST_F(Language, LoadsKernelsAndSchedulesFromText) {
  const std::string blur = WEFT_SOURCE_DIR "/apps/blur/";
  const Schedule schedule = Schedule::load(blur + "schedule.weft");
  EXPECT_THAT(Kernel::load(blur + "kernel.weft").scheduled(schedule).text(),
              HasSubstr("schedule blur {\n  out."));

  const char* two = "kernel a() -> (y: f32) { y = 1 } kernel b() -> (y: f32) { y = 2 }";
  EXPECT_EQ(Kernel::parse(two, "b").name(), "b");
  EXPECT_THAT(error_of([&] { Kernel::parse(two); }), error_at(0, "name one of `a`, `b`"));
  EXPECT_THAT(error_of([&] { Kernel::parse(two, "c"); }), error_at(0, "no kernel `c`"));
  EXPECT_THAT(error_of([] { Kernel::parse("kernel"); }), HasSubstr(">:1:7: error: expected"));
  EXPECT_THAT(error_of([] { Kernel::load("absent.weft"); }),
              HasSubstr("absent.weft: error: cannot read"));
  EXPECT_THAT(error_of([&] { Schedule::load(blur + "kernel.weft"); }), error_at(0, "no schedule"));
}

}  // namespace
}  // namespace weft
