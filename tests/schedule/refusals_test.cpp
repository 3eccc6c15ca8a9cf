// Every way in which a schedule is refused: where the message points, why, and what it offers.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

struct Refusal {
  std::string kernel;
  std::string chains;  // An `@` here or in the kernel marks the place of the error.
  const char* reason;
  const char* remedy;
};

/// Removes the mark, and gives its `line:column`.
std::string take_mark(std::string& text, int first_line) {
  const size_t mark = text.find('@');
  const std::string before = "\n" + text.substr(0, mark);
  text.erase(mark, 1);
  return fmt::format("{}:{}", first_line - 1 + std::ranges::count(before, '\n'),
                     before.size() - before.rfind('\n'));
}

void expect_refused(std::initializer_list<Refusal> rows) {
  for (Refusal row : rows) {
    SCOPED_TRACE(row.chains);
    const std::string place = row.chains.find('@') != std::string::npos
                                  ? "schedule:" + take_mark(row.chains, 2)
                                  : "kernel:" + take_mark(row.kernel, 1);
    try {
      compiled(row.kernel, row.chains);
      ADD_FAILURE() << "it was accepted";
    } catch (const ir::Error& error) {
      const std::string message = error.what();
      EXPECT_THAT(message, StartsWith(place + ": error: "));
      EXPECT_THAT(message.substr(0, message.find('\n')), HasSubstr(row.reason));
      EXPECT_THAT(message.substr(message.rfind("\nhelp: ") + 1), StartsWith("help: "));
      EXPECT_THAT(message.substr(message.rfind("\nhelp: ") + 1), HasSubstr(row.remedy));
    }
  }
}

constexpr const char* scatter = R"((inout y: f32[V], ids: i32[P], x: f32[P]) -> () {
  y[ids[p]] := x[p]
})";

constexpr const char* triangle = R"((x: f32[N, N]) -> (y: f32) {
  y = sum[i, j in 0..i](x[i, j])
})";

/// No tensor's shape bounds `p`.
constexpr const char* spans = R"((x: f32[B], ends: i32[B + 1]) -> (y: f32[B]) {
  y[b] = sum[p in ends[b]..ends[b + 1]](x[p % B])
})";

constexpr const char* best = R"((x: f32[N]) -> (y: i64) { y = argmax[k](x[k]) })";

constexpr const char* unused = R"((x: f32[N]) -> (y: f32[N]) {
  t[i] = x[i] + 1
  u[i] = t[i] + 1
  y[i] = t[i] * 2
})";

TEST(Refusals, NamesThatDoNotExist) {
  expect_refused({
      {matmul, "@a.parallel(i)", "kernel `k` has no stage `a`", "its stages include `c`"},
      {matmul, "c.@reduction(1).parallel(i)", "no stage `c.reduction(1)`", "count from 0"},
      {matmul, "c.@paralel(i)", "there is no directive `paralel`", "`parallel`"},
      {matmul, "c.parallel(@n)", "`c` has no loop `n`", "its loops are `i`, `j` and `k`"},
      {matmul, "c.reduction(0).parallel(i) c.vectorize(@k, 8)", "`c` has no loop `k`",
       "the stage `c.reduction(n)`"},
      {matmul, "c.pack(@z)", "there is no tensor named `z`", "a tensor that `c` reads"},
      {matmul, "c.estimate(@Z, 4)", "`Z` is not a size", "name one"},
      {blur, "t.fold(@k)", "`k` is not an index of `t`", "its indices are `i` and `j`"},
      {blur, "t.compute_at(@z, i)", "there is no stage `z`", "that the kernel defines"},
      {blur, "t.compute_at(y, @k)", "`y` has no loop `k`", "its loops are `i` and `j`"},
      {steps, "h.update(0).parallel(@p)", "`p` belongs to a `for` block", "the free indices"},
  });
}

TEST(Refusals, MalformedArguments) {
  expect_refused({
      {matmul, "c.@split(i, io, ii)", "`split` does not take 3 arguments",
       "write `split(loop, outer, inner, n[, tail])`"},
      {matmul, "c.parallel(@3)", "expected a name, not `3`", "write `parallel(loop)`"},
      {matmul, "c.split(i, io, ii, @0)", "a whole number from 1 to 2147483648", "write `split("},
      {matmul, "c.vectorize(j, @257)", "a whole number from 1 to 256", "write `vectorize("},
      {matmul, "c.unroll(j, @N)", "a whole number from 1 to 1024 here, not `N`", "write `unroll("},
      {matmul, "c.split(i, io, ii, 4, @pad)", "`pad` is not a tail", "`shift` or `round_up`"},
      {matmul, "c.@reduction().parallel(i)", "expected `reduction(n)`", "count them from 0"},
      {matmul, "c.prefetch(@a, k)", "needs an element, or a tensor and a distance",
       "`prefetch(tensor, loop, distance)`"},
      {blur, "t.compute_at(@3, i)", "expected a stage, not `3`", "`y.reduction(0)`"},
      {blur, "t.@layout(i, i)", "must name each index of `t` once", "outermost first"},
  });
}

TEST(Refusals, ImpossibleLoops) {
  expect_refused({
      {matmul, "c.split(i, @j, ii, 4)", "`c` already has a loop `j`", "another name"},
      {matmul, "c.unroll(i, 2).@split(i_copy, u, v, 2)", "which is already unrolled",
       "put `split` earlier"},
      {matmul, "c.tile(i, @i, io, jo, ii, ji, 4, 4)", "two different loops", "use `split`"},
      {matmul, "c.reorder(i, j, @i)", "`reorder` names `i` twice", "each loop once"},
      {matmul, "c.@fuse(j, i, f)", "`i` is not the loop just inside `j`", "`reorder` the loops"},
      {matmul, "c.@fuse(j, k, f)", "only one of them is a reduction loop", "`rfactor`"},
      {triangle, "y.@fuse(i, j, f)", "its extent depends on another index", "a rectangle"},
      {matmul, "c.vectorize(j, 8).@vectorize(i, 8)", "already has a vectorized loop",
       "`unroll` loop `i`"},
      {matmul, "c.@vectorize(j)", "its extent has no constant bound", "`vectorize(j, 8)`"},
      {matmul, "c.split(j, jo, ji, 2000).@unroll(ji)",
       "up to 2000 iterations, and the limit is 1024", "`unroll(ji, 8)`"},
      {matmul, "c.unroll(i, 64).@unroll(j, 64)", "more than 1024 copies", "smaller counts"},
      {spans, "y.@reorder(p, b)", "comes from data that the inner loop `b` picks",
       "keep `b` outside `p`"},
      {spans, "y.@vectorize(b, 8)", "comes from data that each lane picks", "vectorize `p`"},
  });
}

TEST(Refusals, LoopsThatWouldChangeTheResult) {
  expect_refused({
      {matmul, "c.@split(k, ko, ki, 4, shift)", "runs some iterations of `k` twice", "`guard`"},
      {histogram, "count.update(0).@unroll(j, 4, round_up)", "iterations of `j` twice", "`guard`"},
      {matmul, "c.@parallel(k)", "threads would write the same element", "`rfactor(k, partial)`"},
      {histogram, "count.update(0).@parallel(i)", "cannot run `i` in parallel", "`atomic()`"},
      {best, "y.atomic().@parallel(k)", "cannot run `k` in parallel", "vectorize it"},
      {scatter, "y.update(0).@reverse(p)", "the last write wins", "a subscript by themselves"},
      {scatter, "y.update(0).@parallel(p)", "the last write wins", "a subscript by themselves"},
      {matmul, "c.strict().@vectorize(k, 8)", "which is `strict`", "remove `strict()`"},
      {matmul, "c.strict().split(k, ko, ki, 4).@reorder(ki, ko)", "reassociates", "`strict()`"},
      {matmul, "c.strict().@rfactor(k, part)", "reassociates", "remove `strict()`"},
  });
}

TEST(Refusals, PartialResultsThatCannotBeKept) {
  expect_refused({
      {blur, "y.@accumulate()", "`y` has nothing to accumulate", "a stage with a reduction"},
      {matmul, "c.accumulate(@k)", "no reduction loop to accumulate over", "a loop outside"},
      {matmul, "c.strict().@accumulate()", "`accumulate` reassociates `c`", "remove one"},
      {matmul, "c.parallel(k).atomic().accumulate(@j)", "loop `k`, which is parallel",
       "name that loop"},
      {histogram, "count.update(0).@accumulate()", "changes the element that is written",
       "name that loop"},
      {matmul, "c.rfactor(@i, part)", "`i` is not a reduction loop", "parallel as it is"},
      {matmul, "c.rfactor(k, @a)", "already a tensor named `a`", "another name"},
      {matmul, "c.reverse(k).@rfactor(k, part)", "only a split by coordinates may change",
       "put `rfactor` first"},
      {matmul, "c.rfactor(k, part) part.@compute_inline()", "would undo the directive that made it",
       "`compute_at`"},
      {triangle, "y.@rfactor(j, part)", "its range depends on `i`", "factor out `i` instead"},
      {best, "y.@rfactor(k, part)", "cannot be combined", "vectorize the reduction loop"},
      {scatter, "y.update(0).@rfactor(p, part)", "cannot be combined", "the last write wins"},
      {"(inout y: i32, ends: i32[2]) -> () { for p in ends[0]..ends[1] { y += 1 } }",
       "y.update(0).@rfactor(p, part)", "must depend on sizes alone", "`atomic()`"},
  });
}

TEST(Refusals, PlacesThatAReaderCannotReach) {
  expect_refused({
      {blur, "y.@compute_inline()", "an output is computed and stored whole", "on a temporary"},
      {"(x: f32[N]) -> (y: f32[N]) { let t: f32[N] t[i] = 0 t[i] += x[i] y[i] = t[i] }",
       "t.@compute_at(y, i)", "a tensor with updates", "that has no updates"},
      {blur, "t.@compute_inline().parallel(i)", "`t` is inlined, so it has no loops",
       "remove them"},
      {softmax, "e.compute_inline() top.compute_at(@e, n)", "`e` is inlined",
       "a stage that reads `e`"},
      {softmax, "e.compute_at(top, @n)", "`top`, which does not read it", "`compute_root()`"},
      {softmax, "e.compute_at(y, @n)", "`total` reads it from outside that loop",
       "compute `total` inside that loop too"},
      {unused, "t.compute_at(u, @i)", "`u`, which no output needs", "a stage that reads it"},
      {"(inout h: f32[N]) -> (y: f32[N]) { for p in 0..N { h[p] += sum[k](h[k]) } y[i] = h[i] }",
       "h.update(0).reduction(0).compute_at(y, @i)", "so it cannot leave the block",
       "the update that holds it"},
      {"(x: f32[N, D]) -> (y: f32[N]) { t[i] = x[i, 0] y[i] = sum[k](x[i, k]) * t[i] }",
       "t.compute_at(y, @k)", "`t` is needed outside the loop", "compute it further out"},
  });
}

TEST(Refusals, StorageThatCannotHoldWhatIsRead) {
  expect_refused({
      {blur, "t.compute_at(y, i).store_at(y, @j)", "cannot be stored at loop `j` of `y`",
       "a loop around"},
      {blur, "y.parallel(i) t.compute_at(y, i).@store_root()", "threads would share one window",
       "parallel strips"},
      {blur, "t.@fold(i)", "has no constant bound", "inside the loop that moves"},
      {blur, "t.compute_at(y, i).store_root().@fold(i, 2)", "up to 3 of its values are needed",
       "write `fold(i, 3)`"},
      {blur, "y.@layout(j, i)", "the layout of `y` cannot change", "`pack` an input"},
      {"(ids: i64[N]) -> (y: i64[N]) { t[v] = v * v y[i] = t[ids[i]] }", "@t.compute_root()",
       "at a subscript that nothing bounds", "`compute_inline()`"},
      {"(ids: i32[N]) -> (y: i64[N]) {\n@t[v] = v * v y[i] = t[ids[i]] }", "t.unroll(v, 2)",
       "nothing bounds the values of `v`", "`compute_inline()`"},
  });
}

TEST(Refusals, LoopsThatCannotBeShared) {
  const char* const chain = R"((x: f32[N]) -> (p: f32[N], q: f32[N], r: f32[N]) {
    p[i] = x[i] + 1   q[i] = x[i] + 2   r[i] = q[i] + 3
  })";
  const char* const mixed = R"((x: f32[N, D]) -> (y: f32[N, D], z: f32[N, D]) {
    t[i, j] = x[i, j] + 1   z[i, j] = x[i, j] + 2   y[i, j] = t[i, j] + z[i, j]
  })";
  expect_refused({
      {blur, "t.compute_with(y, @i)", "the second depends on the first", "use `compute_at`"},
      {moments, "p.parallel(n) q.compute_with(p, @n)", "differ in number or kind", "the same way"},
      {moments, "p.compute_with(q, @n) q.compute_with(p, n)", "goes round in a circle",
       "name one stage"},
      {steps, "z.update(0).compute_with(h.update(0), @d)", "runs its updates in order",
       "leave out `compute_with`"},
      {softmax, "top.compute_root() total.compute_at(y, n).compute_with(top, @n)",
       "computed in different places", "the same placement"},
      {mixed, "t.compute_at(y, i) z.compute_with(t, @i)", "only the second can be computed inside",
       "compute both at root"},
      {chain, "q.compute_with(p, i) r.compute_with(p, @i)", "cannot run together",
       "do not depend on each other"},
  });
}

TEST(Refusals, CopiesAndPreparationThatCannotBeMade) {
  expect_refused({
      {matmul, "c.pack(a).@pack(a, i)", "`c` already packs `a`", "one `pack` for each tensor"},
      {blur, "y.@pack(x)", "the innermost loop of `y` does not read `x`", "a stored tensor"},
      {blur, "t.compute_inline() y.prefetch(t, @i, 1)", "does not read `t`", "a stored tensor"},
      {blur, "t.compute_inline() y.prefetch(t[i + 3, j], @i)", "is not stored at this loop",
       "an input"},
      {spans, "y.@pack(x)", "no buffer can be sized here for loop `p`", "a loop further in"},
      {blur, "t.@prepare()", "it reads `x`, which is not `const`", "`const` inputs alone"},
      {gain, "g.compute_at(y, n).@prepare()", "it is computed at loop `n`", "compute it at root"},
      {"(x: f32[N], const w: f32[D], s: f32) -> (y: f32[D]) { g[d] = w[d] * s y[d] = g[d] }",
       "g.@prepare()", "it depends on `s`, which no `const` input gives", "remove `prepare()`"},
  });
}

TEST(Refusals, OnlineSoftmax) {
  const auto weighted = [](const std::string& maximum, const std::string& sum) {
    return fmt::format(
        "(x: f32[N], n: i64[1]) -> (y: f32) {{ top = max[k in {}](x[k])  block_exp = 2  y = {} }}",
        maximum, sum);
  };
  const std::string plain = weighted("0..N", "sum[k](exp(x[k] - top))");
  const char* none = "no sum of multiples of `exp(x - max x)`";
  expect_refused({
      {matmul, "c.@online_softmax(b, 8)", none, "same range"},
      {weighted("1..N", "sum[k](exp(x[k] - top))"), "y.@online_softmax(b, 8)", none, "same range"},
      {weighted("0..N", "sum[k](exp(2 * x[k] - top))"), "y.@online_softmax(b, 8)", none, "sums"},
      {weighted("0..N", "sum[k](1 / exp(x[k] - top))"), "y.@online_softmax(b, 8)", none, "sums"},
      {weighted("0..N", "sum[k](exp(x[k] - top) + 1)"), "y.@online_softmax(b, 8)", none, "sums"},
      {weighted("0..n[0]", "sum[k in 0..n[0]](exp(x[k] - top))"), "y.@online_softmax(b, 8)",
       "nothing bounds the range of `k`", "clamp"},
      {plain, "y.@online_softmax(b, 8)  top.strict()", "`top` is `strict`", "remove one"},
      {plain, "y.online_softmax(@k, 8)", "`k` is already an index", "a new name"},
      {plain, "y.online_softmax(@block, 8)", "already a tensor `block_exp`", "another name"},
      {plain, "y.online_softmax(b, @0)", "from 1 to", "online_softmax(block, n)"},
      {plain, "y.online_softmax(b, 8).@online_softmax(c, 8)", "already an online", "keep one"},
      {plain, "y.online_softmax(b, 8).@rfactor(b, part)", "cannot be combined", "another loop"},
      {plain, "y.online_softmax(b, 8).atomic().@parallel(b)", "reduction loop", "another loop"},
      {plain, "y.online_softmax(b, 8)  b_y.@online_softmax(c, 8)", none, "sums"},
      {"(x: f32[N]) -> (y: f32[N]) { y[i] = sum[k in 0..i](exp(y[k] - max[j in 0..i](y[j]))) }",
       "y.@online_softmax(b, 8)", "part of a recurrence", "`compute_at`"},
      {histogram, "count.update(0).@online_softmax(b, 8)", "not a definition", "temporary"},
      {softmax, "total.@online_softmax(b, 8).compute_inline()", "it is inlined", "reads this"},
      {softmax, "total.@online_softmax(b, 8)  e.format(csr)", "sparse tensors", "densely"},
  });
}

TEST(Refusals, SchedulesPastALimit) {
  std::string splits = "c";
  for (int loop = 3; loop < 64; ++loop) {
    splits += fmt::format(".split(i, i, n{}, 2)", loop);
  }
  std::string indices = "n0";
  std::string shape = "1";
  for (int dimension = 1; dimension < 16; ++dimension) {
    indices += fmt::format(", n{}", dimension);
    shape += ", 1";
  }
  std::string stencils = "(x: f32[N]) -> (y: f32[N]) {\nlet t0 = pad(x, 0)\n";
  std::string inlined;
  for (int stage = 1; stage <= 300; ++stage) {
    stencils += fmt::format("t{}[i] = t{}[i] + 1\n", stage, stage - 1);
    inlined += fmt::format("t{}.compute_inline()\n", stage);
  }
  expect_refused({
      {matmul, splits + ".@split(j, jo, ji, 2)", "at most 64 loops", "fewer"},
      {fmt::format("(x: f32[N]) -> (y: f32[{}]) {{ y[{}] = sum[k](x[k]) }}", shape, indices),
       "y.@rfactor(k, part)", "more than 16 dimensions", "`atomic()`"},
      {stencils + "@y[i] = t300[i]\n}", inlined, "`y` grows too large", "`compute_root()`"},
  });
}

}  // namespace
}  // namespace weft::test
