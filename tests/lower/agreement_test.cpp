// Kernels in which features meet. Each must give the interpreter's values, against guard pages and
// with any number of threads. The text is that of a fuzzer's trial.
#include <gtest/gtest.h>

#include <array>
#include <ostream>
#include <string>

#include "tests/fuzz/compare.h"

namespace weft::fuzz {
namespace {

struct Example {
  const char* name;
  const char* text;
  bool needs_automatic = false;

  friend std::ostream& operator<<(std::ostream& out, const Example& example) {
    return out << example.name;
  }
};

constexpr auto examples = std::to_array<Example>({
    {"BlocksAreWalkedWholeAtRaggedSizes", R"(
      # case 1 M=13 K=22 N=19
      # case 2 M=3 K=1 N=1
      # case 3 M=16 K=16 N=0
      kernel k(A: f32[M, K] as bsr(4, 3), x: f32[K], w: f32[K, N]) -> (y: f32[M], z: f32[M, N]) {
        y[i] = sum[j](A[i, j] * x[j])
        z[i, n] = sum[j](A[i, j] * w[j, n])
      })"},
    {"ABlockedCopyKeepsItsPaddingAbsent", R"(
      # case 1 M=13 K=22
      # case 2 M=40 K=37
      kernel k(const A: i32[M, K] as csr, x: i32[K]) -> (y: i32[M]) {
        y[i] = sum[j](if stored(A[i, j]) then A[i, j] + x[j] else 0)
      }
      schedule k {
        y.convert(A, bsr(4, 4)).split(i, i, row, 4).split(j, j, column, 4)
         .reorder(i, j, row, column).unroll(row).vectorize(column)
      })"},
    {"ACacheGrowsFromASizeUntilTheLoopStops", R"(
      # case 1 P=5 D=3
      # case 2 P=0 D=9
      kernel k(start: i32[D], past: i32[P, D]) -> (y: i32[D], steps: i64) {
        let x: i32[41, D]
        let keys: i32[P + 41, D]
        keys[s, d] = if s < P then past[s, d] else x[s - P, d] * 2
        x[t, d] = if t == 0 then start[d] else (sum[s in 0..P + t](keys[s, d]) + i32(t)) % 13
        steps = until[t in 1..40](x[t, 0] == 4)
        y[d] = x[steps, d]
      })"},
    // Loops that `until` ends. No tensor of their whole bound could be allocated or filled.
    {"ALoopTakesOnlyItsSteps", R"(
      # case 2 N=9
      kernel k(start: i32[N]) -> (y: i32[N], before: i32[N], steps: i32) {
        let x: i32[1000000000000, N]
        x[t, i] = if t == 0 then start[i] else (x[t - 1, i] + x[t - 1, (i + 1) % N] + i32(t)) % 11
        total[t] = sum[i](x[t, i])
        steps = i32(until[t in 1..1000000000](total[t] % 7 == 3))
        y[i] = x[steps, i]
        before[i] = x[steps - 1, i] + total[steps + 1]
      })"},
    {"EachSampleKeepsItsOwnLastStep", R"(
      # case 2 B=7 N=5
      # case 3 B=1 N=20
      kernel k(start: i32[B, N], A: i32[N, N] as csr) -> (y: i32[B, N], steps: i64[B]) {
        let x: i32[1000000000001, B, N]
        x[t, b, i] = if t == 0 then start[b, i]
                     else (sum[j](A[i, j] * x[t - 1, b, j]) + i32(t * t // 3)) % 11
        steps[b] = until[t in 0..1000000000000](x[t, b, 0] == 4 or t > 90)
        y[b, i] = x[steps[b], b, i]
      })"},
    {"AnInnerLoopStopsAtEachOuterStep", R"(
      # case 2 N=6
      kernel k(start: i32[N]) -> (y: i32[N], outer: i64) {
        let x: i32[1000001, 1000001, N]
        let inner: i64[1000001]
        x[o, t, i] = if t > 0 then x[o, t - 1, i] // 2
                     else if o == 0 then abs(start[i]) % 99 else x[o - 1, inner[o - 1], i] * 9 + i32(o + i)
        inner[o] = until[t in 0..1000000](all[i](x[o, t, i] < 8))
        outer = until[o in 0..1000000](inner[o] > 4)
        y[i] = x[outer, inner[outer], i]
      })"},
    {"StepsPastTheLastRaiseNoError", R"(
      # case 2 N=9
      kernel k(at_N_0: i32[N]) -> (steps: i64, last: i32) {
        let s: i32[1000000000001]
        s[t] = if t == 0 then 0 else at_N_0[s[t - 1]] + i32(t // 6 * N)
        steps = until[t in 0..1000000000000](s[t] >= N)
        last = s[steps]
      })"},
    {"AGpuLoopTakesOnlyItsSteps", R"(
      # target cuda-sim
      # case 2 B=3 N=40
      kernel k(start: i32[B, N], w: i32[N, N]) -> (y: i32[B, N], steps: i64[B]) {
        let x: i32[1000000001, B, N]
        x[t, b, i] = if t == 0 then start[b, i] else (sum[j](w[i, j] * x[t - 1, b, j]) + 1) % 11
        steps[b] = until[t in 0..1000000000](x[t, b, 0] < 3 or t > 9)
        y[b, i] = x[steps[b], b, i]
      })"},
    {"LanesEndTheirSearchesOneByOne", R"(
      # case 2 N=21
      kernel k(x: i32[N]) -> (next: i64[N]) {
        next[i] = until[j in i + 1..1000000000000](j >= N or x[j] > x[i])
      }
      schedule k { next.vectorize(i, 8) })"},

    // Recurrences.
    {"AnOrderFoundAtRunTimeLooksInsideReductions", R"(
      # case 2 N=9 M=3
      kernel k(x: i32[N, M], at_N_0: i32[N]) -> (h: i32[N, M]) {
        below[n] = if n % 2 == 0 then at_N_0[n] // 2 * 2 + 1 else N
        h[n, j] = x[n, j] + (if below[n] < N then sum[k](h[below[n], k] * x[j, k]) else 0)
      })"},
    {"AFunctionThatInliningCutsOutOfACycleFollowsIt", R"(
      # case 2 N=9
      kernel k(x: i32[N]) -> (y: i32[N]) {
        let h: i32[N]
        f[i, t] = if t == 0 then 1 else h[t - 1] + i32(i)
        h[t] = f[x[t], t] % 5
        y[t] = f[0, t] + f[1, t]
      })"},
    {"APlacedFunctionOfARecurrenceKeepsItsOwnLoops", R"(
      # case 2 N=9
      kernel k(x: i32[N]) -> (h: i32[N, N]) {
        f[t, j] = x[j] + (if t > 0 and j > 0 then h[t, j - 1] + h[t - 1, j] else 0)
        h[t, i] = f[t, i] % 5
      }
      schedule k { f.compute_at(h, i).split(j, jo, ji, 8)  h.skew(t, i, 1) })"},
    {"ACheapMemberBesideASparseOperandStaysStored", R"(
      # case 2 N=9
      kernel k(A: i32[N, N] as csr) -> (y: i32[N]) {
        let c: i32[N]
        y[t] = 1 + sum[k in 0..t](A[t, k] * c[k])
        c[t] = y[t] + 1
      })"},
    {"OnlyTheNeededPartOfATrapezoidIsInRange", R"(
      # case 2 N=11
      kernel k(x: i32[N]) -> (y: i32[N]) {
        let u: i32[N, N]
        u[t, i] = if t == 0 then x[i] else u[t - 1, i] + u[t - 1, i + 1]
        y[t] = u[t, 0]
      })"},
    {"AKnapsackStepsBackByItsData", R"(
      # case 2 N=7 W=12
      kernel k(at_W_0: i32[N], worth: i32[N], W: i64) -> (y: i32) {
        let best: i32[N + 1, W + 1]
        taken[i, w] = if at_W_0[i] <= w then best[i, w - at_W_0[i]] + worth[i] else 0
        best[i, w] = if i == 0 then 0 else max(best[i - 1, w], taken[i - 1, w])
        y = best[N, W]
      })"},
    {"ABackTraceFollowsItsOwnValues", R"(
      # case 2 T=9 S=4
      kernel k(step: i32[S, S], seen: i32[T, S]) -> (path: i64[T]) {
        let v: i32[T, S]
        v[t, s] = seen[t, s] + (if t == 0 then 0 else max[p](v[t - 1, p] + step[p, s]))
        from[t, s] = argmax[p](v[t, p] + step[p, s])
        path[t] = if t == T - 1 then argmax[s](v[t, s]) else from[t, path[t + 1]]
      })"},
    {"CholeskysLoopsAreTriangular", R"(
      # case 2 N=7
      kernel k(a: i32[N, N]) -> (c: i32[N, N]) {
        rest[i, j] = a[i, j] - sum[k in 0..j](c[i, k] * c[j, k])
        c[i, j] = if j > i then 0 else if j == i then rest[i, i] | 1 else rest[i, j] // c[j, j]
      })"},
    {"AParserCombinesShorterSpans", R"(
      # case 2 N=8
      kernel k(x: i32[N]) -> (y: i32) {
        let c: i32[N + 1, N + 1]
        c[i, j] = if j <= i + 1 then 0 else min[k in i + 1..j](c[i, k] + c[k, j] + x[k])
        y = c[0, N]
      })"},

    // Padded views.
    {"AnInlinedSourceIsInlinedBehindItsView", R"(
      # case 2 N=7
      kernel k(x: i32[N]) -> (y: i32[N]) {
        let t: i32[N]
        t[i] = x[i] + 1
        let a = pad(t, 9)  let b = pad(t, edge)  let c = pad(t, wrap)  let d = pad(t, reflect)
        y[i] = a[i + 2] + 10 * b[i - 2] + 100 * c[2 * i] + 1000 * d[i - 9]
      }
      schedule k { t.compute_inline() })"},
    {"TheSourceOfAViewGathersFromAFunction", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i32[N]) {
        g[i] = i32(i) * i32(i)
        let t: i32[N]
        t[i] = g[x[i]] + sum[k](x[k])
        let p = pad(t, 0)
        y[i] = p[i + 2]
      })"},
    {"TheFillOfAViewIsATemporary", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i32[N]) {
        g[i] = i32(i) * i32(i)
        m = g[x[0]] + 1
        let p = pad(x, m)
        y[i] = p[i + 2]
      })"},
    {"ARangeCheckReadsAPlacedStageThroughAView", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i32[N]) {
        let t: i32[N]
        t[i] = x[i] % 2
        let p = pad(t, 0)
        y[i] = x[p[i + 2]]
      }
      schedule k { t.compute_at(y, i) })"},

    // Values near the limits of 64 bits.
    {"ReductionsRunOverFarRanges", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i64[N], z: i64[N]) {
        s[i] = i64(x[i]) + 1700000000000000000
        y[i] = sum[k in s[i]..s[i] + 3](k % 7)
        z[i] = argmax[k in s[i]..s[i] + i](k % 7) + prod[k in -s[i]..2 - s[i]](k % 5)
      })"},
    {"BlocksRunOverFarRanges", R"(
      # case 2 N=5
      kernel k(x: i32[N], inout y: i64[N], inout z: i64[N]) -> () {
        s[i] = i64(x[i]) + 1700000000000000000
        for p in s[0]..s[0] + 3 { y[p % N] += p  z[i] += y[i] + p }
        for q in s[1]..s[1] + 4 { z[q % N] := q }
      })"},
    {"AFarRangeReadsFunctionsAndViews", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i32[N]) {
        s[i] = i64(x[i]) + 1700000000000000000
        t[i] = sum[r in 0..2](i32((i + r) % 7))
        let p = pad(x, wrap)
        y[i] = sum[k in s[i]..s[i] + 3](t[k] + p[k])
      })"},
    {"SubscriptsFromDataWrap", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i32[N]) {
        s[i] = i64(x[i]) * 4611686018427387904
        let p = pad(x, 5)
        y[i] = p[s[i] + s[i] + s[i] + s[i] + i] + p[max(s[i], 1) - max(s[i] - 1, 0)]
      })"},
    {"ComparisonsWithParametersWrap", R"(
      # case 2 N=5 n=9223372036854775807 m=-9223372036854775807
      kernel k(x: i32[N], n: i64, m: i64) -> (y: i32[N]) {
        y[i] = i32(i + n > 3) + 2 * i32(min(n, i) == i) + 4 * i32(max(n, i) > min(n - 1, n))
             + 8 * i32(m < i - n) + 16 * i32(abs(m - 1) < i)
      })"},

    // Names.
    {"AShadowingIndexIsALoopOfItsOwn", R"(
      # case 2 N=19
      kernel k(x: i32[N, N]) -> (y: i32[N, N]) { y[i, j] = sum[j in 0..j](x[i, j]) }
      schedule k { y.reorder(j_, i).parallel(j) })"},
    {"TheDefaultScheduleTellsShadowingIndicesApart", R"(
      # case 2 N=19
      kernel k(x: i32[N, N], w: i32[N]) -> (y: i32[N]) {
        y[i] = sum[i in 0..w[i] % 4](x[0, i])
      })"},

    // Placement.
    {"AStageBetweenFollowsItsInnermostProducer", R"(
      # case 2 N=5
      kernel k(x: i32[N, N]) -> (y: i32[N, N]) {
        a[i, j] = sum[k](x[i, k] * x[k, j])
        b[i, j] = sum[k](x[k, i] * x[k, j])
        m[i, j] = sum[k in 0..2](a[i, j] * b[i, j])
        y[i, j] = m[i, j]
      }
      schedule k { a.compute_at(y, i)  b.compute_at(y, j) })",
     true},
    {"AHostFollowsAnotherProducer", R"(
      # case 2 N=5
      kernel k(x: i32[N, N]) -> (y: i32[N, N]) {
        a[i, j] = sum[k](x[i, k] * x[k, j])
        b[i, j] = sum[k](x[k, i] * x[k, j])
        m[i, j] = a[i, j] * b[i, j]
        y[i, j] = m[i, j]
      }
      schedule k { a.compute_at(y, i)  b.compute_at(m, j) })",
     true},
    {"AutoAloneLetsAGatheredStageBeInlined", R"(
      # case 2 N=5
      kernel k(x: i64[N]) -> (y: i64[N]) { t[i] = sum[k in 0..3](i % 7 + k)  y[i] = t[x[i]] }
      schedule k { t.auto() })"},
    {"AWindowAtDataHasAConstantExtent", R"(
      # case 2 N=5
      kernel k(x: i32[N]) -> (y: i64[N, N]) { t[i] = i % 7  y[i, j] = t[x[i]] + j }
      schedule k { t.compute_at(y, j).fold(i, 1) })"},
    {"AnInnerReductionIsAHost", R"(
      # case 2 N=5
      kernel k(x: i32[N, N]) -> (y: i32[N]) {
        t[i] = x[i, i] * 3
        y[i] = sum[s in 0..N](max[p](t[i] - x[s, p]))
      }
      schedule k { t.compute_at(y.reduction(1), i) })"},
    {"SharingLoopsWithADeadStageKeepsAnUpdateInItsBlock", R"(
      # case 2 N=3
      kernel k(x: i32[N]) -> (y: i32[N]) {
        dead[i] = x[i]
        y[i] = 0
        for p in 0..N { y[i] += x[p]  y[p] += y[0] }
      }
      schedule k { y.update(0).compute_with(dead, i) })"},
    {"SlidingStagesShareLoopsInAChain", R"(
      # case 2 N=7
      kernel k(x: i32[N]) -> (y: i32[N], z: i32[N]) {
        let p = pad(x, 0)
        a[i] = p[i] * 2  b[i] = p[i] * 3  c[i] = p[i + 1]
        y[i] = a[i - 1] + a[i + 1] + b[i] + b[i - 3] + c[i]
        z[i] = x[i]
      }
      schedule k {
        a.store_root().compute_at(y, i)
        b.store_root().compute_with(a, i)
        c.compute_with(b, i)
        z.compute_with(y, i)
      })"},
    {"AStageInsideAnUpdateSeesTheTensorAsItWas", R"(
      # case 2 N=7
      kernel k(inout x: i32[N]) -> () { t[i] = x[i] * 2  x[i] := t[N - 1 - i] + t[i] }
      schedule k { t.store_root().compute_at(x.update(0), i) })"},

    // Reductions.
    {"FusedRangesMayBothBeEmpty", R"(
      # case 2 N=0 M=0
      # case 2 N=1 M=1
      # case 2 N=7 M=0
      # case 2 N=7 M=5
      kernel k(x: i32[N], w: i32[M]) -> (y: i32) { y = sum[a in 3..N, b in 3..M](x[a] * w[b]) }
      schedule k { y.fuse(a, b, f).vectorize(f, 4) })"},
    {"BoolsHaveExtremes", R"(
      # case 2 N=7
      # case 3 N=40
      kernel k(x: bool[N]) -> (y: bool[2], z: bool[2], first: i64, last: i64) {
        y[i] = i == 0  y[0] min= x[k]
        z[i] = false   z[i] max= x[k]
        first = argmax[i](x[i])  last = argmin[i](x[i])
      }
      schedule k { y.update(0).vectorize(k, 4)  z.update(0).atomic().parallel(k) })"},
    {"AStageInsideAPreparedOneIsBoundedByData", R"(
      # case 3 N=7
      kernel k(const x: i32[N], const at_N_1: u8[N]) -> (y: i32[N]) {
        g[i] = i32(i) * 3
        t[i] = sum[k](x[k] * g[at_N_1[i]])
        y[i] = t[i]
      }
      schedule k { t.prepare()  g.compute_at(t, i) })"},
    {"AMaskedBackwardReadStaysInItsTensor", R"(
      # case 3 M=1 N=1
      kernel k(a: f64[N], b: f64[M]) -> (y: f64[3]) {
        t[i] = -(if 0 <= i - 3 and i - 3 < N then a[i - 3] else -1.5)
        y[i] = t[clamp(3 - i, 0, M - 1)]
      }
      schedule k { y.vectorize(i, 8, shift)  t.compute_inline() })"},
    {"AFunctionIsReadUnderAGuardOnAFarRange", R"(
      # case 3 M=2
      kernel k(x: i64[M]) -> (y: i64[M]) {
        t[l] = i64(l) * 3
        y[i] = sum[r in x[i]..x[i] + 4](if r == M then t[r] else 1)
      })"},
    {"ADecidedAnyDoesNotLeaveASharedLoop", R"(
      # case 3 N=7
      kernel k(x: i32[N]) -> (p: bool, y: i32[N]) {
        p = any[i](x[i] == x[i])
        y[i] = x[i] + 1
      }
      schedule k { y.compute_with(p, i) })"},

    // Sparse tensors.
    {"AnAbsentZeroDecidesAProductFromEitherSideOfAChoice", R"(
      # case 557753 M=4 N=4
      kernel k(A0: f32[N + 1, M] as csr, A5: f32[N, M, M] as (dense, compressed, dense) fill inf,
               A6: f32[N, M, N] as csf) -> (y: f32[N, M]) {
        y[i, j] = A5[i, j, j] * (if A0[i + 1, j] >= 0 then 1 else A6[i, j, i])
      })"},
    {"AbsentInfinitiesOfBothSignsDecideALongSum", R"(
      # case 661223 N=6
      kernel k(A0: f64[N, N] as coo fill inf, A1: f64[N, N, N] as csf fill inf,
               A2: f64[N, N] as coo fill inf, A3: f64[N, N] as dcsr fill inf,
               A4: f64[N, N] as csc fill -inf) -> (y: f64[N, N] as dcsr fill inf) {
        y[i, j] = A1[i, j, i] * A2[j, i] + (A3[j, i] + A4[i, j])
      })"},
    {"TheAbsentPointsOfASplitReductionAreCounted", R"(
      # case 3 N=9
      kernel k(A: f32[N, N] as csr) -> (y: f32[N]) { y[i] = min[j in 0..i](A[j, j]) }
      schedule k { y.split(j, jo, ji, 2) })"},
    {"ATransposedTemporaryKeepsItsFill", R"(
      # case 3 N=6
      kernel k(A: f32[N, N] as csr) -> (y: f32[N]) {
        t[i, j] = A[i, j] + 2
        y[i] = sum[j in 0..N](t[j, i])
      }
      schedule k { t.format(csr)  y.compute_root() })"},
    {"OneWalkIsBothUnrolledAndVectorized", R"(
      # case 819899 K=5
      kernel k(A3: f32[K] as csf) -> (y: f32) { y = max[i in 0..K](A3[i]) }
      schedule k { y.unroll(i, 2).vectorize(i, 4) })"},
    {"ASparseOperandGivesSubscripts", R"(
      # case 3 N=6
      kernel k(at_N_1: u8[N] as csf, x: i32[N]) -> (y: i32[N]) { y[i] = x[at_N_1[i]] })"},
    // Recurrences.
    {"TwoFieldsShareSkewedTilesWithAShift", R"(
      # case 2 W=37 steps=11
      # case 3 W=2 steps=1
      kernel k(e0: i32[W], steps: i64) -> (out: i32[W]) {
        let e: i32[steps + 1, W]
        let h: i32[steps + 1, W - 1]
        e[t, x] = if t == 0 then e0[x] else if x == 0 or x == W - 1 then 0
                  else e[t - 1, x] + h[t - 1, x] - h[t - 1, x - 1]
        h[t, x] = (if t == 0 then 0 else h[t - 1, x]) + e[t, x + 1] - e[t, x]
        out[x] = e[steps, x]
      }
      schedule k {
        e.skew(t, x, 1).tile(t, x, to, xo, ti, xi, 4, 8).wavefront(to, xo, w).parallel(xo)
         .vectorize(xi)
        h.vectorize(x, 8)
      })"},
    {"MembersRunInTheLanesOfAWavefront", R"(
      # case 2 M=13 N=21
      kernel k(a: i32[M], b: i32[N]) -> (h: i32[M, N]) {
        let e: i32[M, N]
        e[i, j] = if j == 0 then 0 else max(e[i, j - 1] - 1, h[i, j - 1] - 3)
        h[i, j] = if i == 0 or j == 0 then 0 else max(h[i - 1, j - 1] + a[i] * b[j], e[i, j])
      }
      schedule k { e.wavefront(i, j, w).vectorize(j, 8) })"},
    {"TheCarryingIndexIsWrittenLast", R"(
      # case 2 N=6 steps=4
      kernel k(a: i32[N, N], steps: i64) -> (v: i32[N, steps + 1]) {
        w[i, t] = sum[k](a[i, k] * v[k, t])
        top[t] = max[k in 0..N](w[k, t])
        v[i, t] = if t == 0 then 1 else w[i, t - 1] - top[t - 1]
      })"},
    {"TwoDirectionsInOneTensorAreOrderedAtRunTime", R"(
      # case 2 N=9
      kernel k(x: i32[2, N]) -> (h: i32[2, N]) {
        h[d, t] = x[d, t] + (if d == 0 then (if t == 0 then 0 else h[d, t - 1])
                             else sum[k in t + 1..N](h[d, k]))
      })"},
    {"ASplitReductionKeepsItsTailInAnOrderFoundAtRunTime", R"(
      # case 2 N=9
      kernel k(x: i32[N]) -> (h: i32[2, N]) {
        h[d, t] = x[t] + sum[k in 0..t](if d == 0 then h[d, k] else 0)
                + (if d == 1 and t < N - 1 then h[d, t + 1] else 0)
      }
      schedule k { h.reduction(0).split(k, ko, ki, 4).rfactor(ki, part) })"},
    {"AReaderJoinsTheLoopsOfARecurrence", R"(
      # case 2 T=9 D=5
      kernel k(x: i32[T, D]) -> (y: i32[T]) {
        let s: i32[T, D]
        s[t, d] = x[t, d] + (if t == T - 1 then 0 else 3 * s[t + 1, d])
        y[t] = sum[d](s[t, d] * x[t, d])
      }
      schedule k { y.compute_with(s, t) })"},
});

class Agreement : public testing::TestWithParam<Example> {};

/// A trial's settings are comments at the start of a line.
std::string unindented(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    if (letter != ' ' || !result.ends_with('\n')) {
      result += letter;
    }
  }
  return result;
}

TEST_P(Agreement, WithTheInterpreter) {
  Trial trial = parse_trial(unindented(GetParam().text));
  ASSERT_FALSE(trial.cases.empty());
  for (const bool automatic : {true, false}) {
    trial.automatic = automatic || GetParam().needs_automatic;
    try {
      EXPECT_EQ(compare(trial).computed, std::ssize(trial.cases));
    } catch (const Failure& failure) {
      FAIL() << failure.symptom() << ": " << failure.what();
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Lowering, Agreement, testing::ValuesIn(examples),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace weft::fuzz
