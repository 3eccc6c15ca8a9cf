// What a schedule makes of a recurrence: its nesting, its storage, and its refusals.
#include <gmock/gmock.h>

#include "ir/print.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* scan = R"((x: f32[M, N]) -> (s: f32[M, N]) {
  s[r, i] = if i == 0 then x[r, i] else s[r, i - 1] + x[r, i]
})";

constexpr const char* backward = R"((x: f32[N]) -> (s: f32[N]) {
  s[i] = if i == N - 1 then x[i] else s[i + 1] + x[i]
})";

constexpr const char* rod = R"((u0: f32[W], steps: i64) -> (out: f32[W]) {
  let u: f32[steps + 1, W]
  u[t, x] = if t == 0 then u0[x] else if x == 0 or x == W - 1 then 0
            else u[t - 1, x - 1] + u[t - 1, x + 1]
  out[x] = u[steps, x]
})";

constexpr const char* plate = R"((u0: f32[H, W], steps: i64) -> (out: f32[H, W]) {
  let u: f32[steps + 1, H, W]
  let v = pad(u, 0)
  u[t, y, x] = if t == 0 then u0[y, x]
               else v[t - 1, y - 1, x] + v[t - 1, y + 1, x] + v[t - 1, y, x - 1] + v[t - 1, y, x + 1]
  out[y, x] = u[steps, y, x]
})";

constexpr const char* table = R"((a: i32[M], b: i32[N]) -> (best: i32) {
  let h: i32[M + 1, N + 1]
  let e: i32[M + 1, N + 1]
  e[i, j] = if j == 0 then 0 else max(e[i, j - 1] - 1, h[i, j - 1] - 3)
  h[i, j] = if i == 0 or j == 0 then 0
            else max(h[i - 1, j - 1] + a[i - 1] * b[j - 1], max(e[i, j], h[i - 1, j] - 3))
  best = max[i, j](h[i, j])
})";

constexpr const char* layers = R"((x: f32[T, B, H], const wx: f32[L, H, H], const wh: f32[L, H, H])
    -> (y: f32[T, B, H]) {
  let h: f32[L, T, B, H]
  let c: f32[L, T, B, H]
  below[l, t, b, k] = if l == 0 then x[t, b, k] else h[l - 1, t, b, k]
  before[l, t, b, k] = if t == 0 then 0 else h[l, t - 1, b, k]
  fed[l, t, b, j] = sum[k](wx[l, j, k] * below[l, t, b, k])
  kept[l, t, b, j] = sum[k](wh[l, j, k] * before[l, t, b, k])
  c[l, t, b, j] = (if t == 0 then 0 else c[l, t - 1, b, j]) + tanh(fed[l, t, b, j] + kept[l, t, b, j])
  h[l, t, b, j] = tanh(c[l, t, b, j])
  y[t, b, j] = h[L - 1, t, b, j]
})";

std::string loops(const std::string& kernel, const std::string& chains, bool automatic = false) {
  return to_string(compiled(kernel, chains, automatic).nest.run);
}

std::string chosen(const std::string& kernel, const std::string& chains) {
  return to_string(compiled(kernel, chains, true).schedule, "k");
}

std::string refusal(const std::string& kernel, const std::string& chains) {
  try {
    compiled(kernel, chains);
  } catch (const ir::Error& error) {
    return error.what();
  }
  return "it was accepted";
}

/// The indentation of the line that starts a stage.
size_t depth_of(const std::string& nest, const std::string& stage) {
  const size_t comment = nest.find("# compute " + stage + "\n");
  return comment - nest.rfind('\n', comment);
}

TEST(Recurrence, WorkThatALoopDoesNotCarryStaysOutsideIt) {
  const std::string nest = loops(layers, "");
  EXPECT_LT(depth_of(nest, "h"), depth_of(nest, "fed"));
  EXPECT_LT(depth_of(nest, "fed"), depth_of(nest, "kept"));
  EXPECT_EQ(depth_of(nest, "kept"), depth_of(nest, "c"));
}

TEST(Recurrence, ADirectiveOnACarryingLoopAppliesToAllMembers) {
  const std::string nest = loops(layers, "c.wavefront(l, t, w)  kept.parallel(t)");
  EXPECT_THAT(nest, ContainsRegex("for w in [^\n]*\n *parallel for t in"));
  EXPECT_EQ(depth_of(nest, "fed"), depth_of(nest, "kept"));
}

TEST(Recurrence, StorageFoldsAsFarAsLivenessAllows) {
  EXPECT_THAT(loops(rod, ""), HasSubstr("allocate u: f32[2, W]"));
  EXPECT_THAT(loops(rod, "u.skew(t, x, 1).tile(t, x, to, xo, ti, xi, 8, 32)"),
              HasSubstr("allocate u: f32[2, W]"));
  EXPECT_THAT(loops(layers, ""), AllOf(HasSubstr("allocate c: f32[1, 1, B, H]"),
                                       HasSubstr("allocate h: f32[1, T, B, H]")));
}

TEST(Recurrence, AReaderInsideTheLoopsKeepsNoHistory) {
  EXPECT_THAT(loops(table, ""), Not(HasSubstr("allocate h: i32[2, ")));
  EXPECT_THAT(loops(table, "best.rfactor(i, row)  row.compute_with(h, i)"),
              HasSubstr("allocate h: i32[2, "));
}

TEST(Recurrence, ManyBorderGuardsNeedNeitherAFaultPassNorAnOrderAtRunTime) {
  const std::string nest = loops(R"((u0: f32[D, H, W], steps: i64) -> (out: f32[D, H, W]) {
    let u: f32[steps + 1, D, H, W]
    u[t, z, y, x] =
      if t == 0 or z == 0 or z == D - 1 or y == 0 or y == H - 1 or x == 0 or x == W - 1
      then u0[z, y, x]
      else u[t, z - 1, y, x] + u[t - 1, z + 1, y, x] + u[t, z, y - 1, x] + u[t - 1, z, y, x + 1]
    out[z, y, x] = u[steps, z, y, x]
  })",
                                 "");
  EXPECT_THAT(nest, AllOf(HasSubstr("allocate u: f32[1, D, H, W]"), Not(HasSubstr("fault"))));
}

TEST(Recurrence, ThreadsEnterOnce) {
  EXPECT_THAT(to_string(compiled(rod, "u.parallel(x)").kernel.run),
              ContainsRegex("parallel for team in 0..1:\n *for t in"));
}

TEST(Recurrence, FullSkewedTilesHaveNoGuards) {
  const std::string code =
      to_string(compiled(rod, "u.skew(t, x, 8).tile(t, x, to, xo, ti, xi, 8, 256).vectorize(xi, 8)")
                    .kernel.run);
  EXPECT_THAT(code, ContainsRegex("\n *u\\[[^=?\n]*\\] = u\\[[^=?\n]*\\] \\+ u\\[[^=?\n]*\\]\n"));
}

TEST(Recurrence, ARefusalNamesTwoElementsAndARepairThatWorks) {
  struct Row {
    const char* kernel;
    const char* chains;
    const char* reason;
    const char* remedy;
  };
  for (const Row& row : std::initializer_list<Row>{
           {rod, "u.tile(t, x, to, xo, ti, xi, 4, 4)",
            "`u[1, 3]` needs `u[0, 4]`, which this order computes later (with W = 5, steps = 1)",
            "put `skew(t, x, 1)` before `tile("},
           {plate, "u.tile(y, x, yo, xo, yi, xi, 4, 4).reorder(yo, xo, t)",
            "which this order computes later", ", and put `skew(t, "},
           {rod, "u.parallel(t)", "cannot run `t` of `u` in parallel: `u[1, 1]` needs `u[0, 0]`",
            "use `parallel(x)` instead"},
           {scan, "s.vectorize(i, 8)", "`s[0, 1]` needs `s[0, 0]`, which the same vector computes",
            "use `vectorize(r, 8)` instead"},
           {scan, "s.reverse(i)", "`s[0, 1]` needs `s[0, 0]`", "remove `reverse(i)`"},
           {table, "h.parallel(j)", "which another thread may compute later",
            "put `wavefront(i, j, front)` before `parallel(j)`"},
           {layers, "kept.compute_at(h, l)  before.compute_inline()", "needs `h[0, 0, 0, 0]`",
            "inside the loops that carry"},
           {rod, "u.pack(u)", "which this order computes later", "inside the loops that carry"},
           {rod, "u.fold(t, 1)",
            "`u[1, 0]` would take the place of `u[0, 0]`, which is still needed",
            "write `fold(t, 2)`"},
           {table, "h.fold(i, 2)", "which is still needed", "folds by itself"},
           {rod, "u.compute_inline()", "declared and depends on itself", "that have no `let`"},
           {rod, "u.compute_at(out, x)", "can share only the loops of a stage of that", "at root"},
           {layers, "kept.store_at(h, l)", "cannot be given a place to be stored",
            "folds by itself"},
           {layers, "kept.prepare()", "cannot be prepared", "remove `prepare()`"},
           {layers, "kept.reorder(k, t)", "would read unfinished results", "keep reduction loops"},
           {layers, "h.skew(t, t, 1)", "needs two different loops", ""},
           {layers, "kept.skew(j, k, 1)", "which is a reduction loop", "pick the element"},
       }) {
    EXPECT_THAT(refusal(row.kernel, row.chains),
                AllOf(HasSubstr("schedule:2:"), HasSubstr(row.reason), HasSubstr(row.remedy)))
        << row.chains;
  }
}

TEST(Recurrence, ALoopRunsInTheDirectionThatItNeeds) {
  EXPECT_EQ(loops(backward, ""), loops(backward, "s.reverse(i)"));
  EXPECT_THAT(chosen(backward, ""), HasSubstr("s.reverse(i)"));
}

TEST(Recurrence, ASkewAddsTheIndicesWhicheverWayTheirLoopsRun) {
  constexpr const char* chain = R"((p: f32[N + 1]) -> (m: f32[N, N]) {
    m[i, j] = if j <= i then 0 else min[k in i..j](m[i, k] + m[k + 1, j] + p[i] * p[k] * p[j])
  })";
  EXPECT_EQ(refusal(chain, "m.skew(i, j, -1).reorder(j, i).parallel(i)"), "it was accepted");
  EXPECT_THAT(refusal(chain, "m.skew(i, j, 1).reorder(j, i)"),
              HasSubstr("`m[0, 1]` needs `m[1, 1]`"));
}

TEST(Recurrence, AnOrderHasToBeValidOnlyWhereItIsUsed) {
  EXPECT_EQ(refusal(rod, "specialize(W < 5) { u.tile(t, x, to, xo, ti, xi, 4, 4) }"),
            "it was accepted");
}

TEST(Recurrence, PartialResultsFollowTheCarryingLoops) {
  const std::string nest = loops(layers, "kept.split(k, p, k, 4).rfactor(p, part)");
  EXPECT_EQ(depth_of(nest, "part"), depth_of(nest, "c"));
}

TEST(Recurrence, OneThatIsOrderedAtRunTimeTakesNoDirective) {
  constexpr const char* both_ways = R"((x: f32[N]) -> (h: f32[2, N]) {
    let p = pad(h, 0)
    h[d, t] = x[t] + (if d == 0 then p[d, t - 1] else p[d, t + 1])
  })";
  EXPECT_THAT(loops(both_ways, ""), HasSubstr("find the order at run time"));
  EXPECT_THAT(refusal(both_ways, "h.unroll(t, 2)"), HasSubstr("its order is found at run time"));
}

TEST(PolyhedralScheduler, AProbeOfEachStepKeepsNoHistory) {
  constexpr const char* probed = R"((u0: f32[4096, 4096]) -> (probe: f32[100]) {
    let u: f32[100, 4096, 4096]
    let v = pad(u, 0)
    u[t, y, x] = if t == 0 then u0[y, x] else v[t - 1, y - 1, x] + v[t - 1, y + 1, x + 1]
    probe[t] = u[t, 1, 1]
  })";
  EXPECT_THAT(loops(probed, "", true), HasSubstr("allocate u: f32[2, "));
}

TEST(PolyhedralScheduler, TilesAStencilThroughTime) {
  const std::string sizes = "u.estimate(H, 8192).estimate(W, 8192).estimate(steps, 64).auto()";
  EXPECT_THAT(chosen(plate, sizes), AllOf(HasSubstr("skew(t, y, 1)"), HasSubstr("wavefront("),
                                          HasSubstr("parallel(x_tile)"), HasSubstr("vectorize(x")));
  EXPECT_THAT(loops(plate, sizes, true), HasSubstr("allocate u: f32[2, "));
}

TEST(PolyhedralScheduler, RunsADynamicProgramByWavefrontsInFewRows) {
  const std::string sizes = "h.estimate(M, 20000).estimate(N, 20000).auto()";
  EXPECT_THAT(chosen(table, sizes), HasSubstr("wavefront(i_tile, j_tile, front)"));
  EXPECT_THAT(loops(table, sizes, true), ContainsRegex("allocate h: i32\\[[0-9]+, "));
}

TEST(PolyhedralScheduler, PacksTheWeightsOfAllLayersInThePrepareStep) {
  const driver::Compilation compilation =
      compiled(layers, "y.estimate(H, 512).estimate(B, 64).auto()", true);
  EXPECT_THAT(to_string(compilation.nest.prepare), AllOf(HasSubstr("wx["), HasSubstr("wh[")));
  EXPECT_THAT(to_string(compilation.nest.run), AllOf(Not(HasSubstr("wx[")), Not(HasSubstr("wh["))));
}

}  // namespace
}  // namespace weft::test
