// What sparse loops visit, read from the loop nest. The fuzzer checks that the values are right.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <string>

#include "ir/print.h"
#include "ir/traverse_loops.h"
#include "schedule/print.h"
#include "tests/schedule/kernels.h"

namespace weft::test {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr const char* spmv = R"((A: f32[M, N] as csr, x: f32[N]) -> (y: f32[M]) {
  y[i] = sum[j](A[i, j] * x[j])
})";

constexpr const char* product =
    R"((A: f32[M, N] as csr, B: f32[M, N] as csr) -> (C: f32[M, N] as csr) {
  C[i, j] = A[i, j] * B[i, j]
})";

std::string loops(const std::string& kernel, const std::string& chains = "") {
  return to_string(compiled(kernel, chains, true).nest.run);
}

/// No loop runs over every coordinate of the dimension whose extent is `N`.
auto skips_absent_entries() {
  return Not(HasSubstr("..N:"));
}

TEST(SparseLoops, VisitOnlyStoredEntries) {
  for (const std::string body : {
           "sum[j](A[i, j] * x[j])",
           "max[j](A[i, j])",
           "sum[j](exp(A[i, j]))",
           "prod[j](A[i, j])",
           "f32(any[j](A[i, j] > 1))",
           "sum[j in 0..N](if stored(A[i, j]) then x[j] else 0)",
           "sum[j](A[i, j]) / sum[j](A[i, j] * A[i, j])",
       }) {
    const std::string nest =
        loops("(A: f32[M, N] as csr, x: f32[N]) -> (y: f32[M]) { y[i] = " + body + " }");
    EXPECT_THAT(nest, skips_absent_entries()) << body;
    EXPECT_THAT(nest, HasSubstr("for A_position in")) << body;
    EXPECT_THAT(nest, Not(HasSubstr("weft_rt_search32(A_coordinates"))) << body;
  }
}

TEST(SparseLoops, SkipEmptyRowsOfADoublyCompressedMatrix) {
  EXPECT_THAT(loops(R"((A: f32[N, N] as dcsr, B: f32[N, N] as dcsr) -> (C: f32[N, N] as dcsr) {
    C[i, j] = sum[k](A[i, k] * B[k, j]) + A[i, j]
  })"),
              skips_absent_entries());
}

TEST(SparseDefaults, NeverTryEveryPairOfAProduct) {
  for (const std::string body : {
           "C[i, j] = sum[k](A[i, k] * A[j, k])",
           "C[i, j] = sum[k](A[k, i] * A[k, j])",
           "C[i, j] = sum[k](A[i, k] * B[k, j]) - sum[k](B[i, k] * A[k, j])",
           "C[i, j] = sum[l](sum[k](A[i, k] * B[k, l]) * A[l, j])",
           "T[i, j] = A[i, j] + sum[k](A[i, k] * A[k, j])  C[i, j] = T[i, j] * T[j, i]",
       }) {
    EXPECT_THAT(loops("(A: f32[N, N] as dcsr, B: f32[N, N] as dcsr) -> (C: f32[N, N] as dcsr) { " +
                      body + " }"),
                skips_absent_entries())
        << body;
  }
}

TEST(SparseLoops, MergeAsTheyAreTold) {
  EXPECT_THAT(loops(product, "C.merge(j, fingers)"), HasSubstr("if A_j == B_j"));
  EXPECT_THAT(loops(product, "C.merge(j, gallop)"), HasSubstr("weft_rt_gallop32(B_coordinates1"));
  EXPECT_THAT(loops(product, "C.merge(j, lookup)"), HasSubstr("B_coordinates1_table"));
}

TEST(SparseLoops, GrowLinearlyWithTheirOperands) {
  const auto statements = [](int operands) {
    std::string parameters;
    std::string sum = "0";
    for (int n = 0; n < operands; ++n) {
      parameters += "A" + std::to_string(n) + ": f32[M, N] as csr, ";
      sum += " + A" + std::to_string(n) + "[i, j]";
    }
    const std::string kernel =
        "(" + parameters + ") -> (C: f32[M, N] as csr) { C[i, j] = " + sum + " }";
    int count = 0;
    for_each_stmt(compiled(kernel, "").kernel.run, [&](const ir::Stmt&) { ++count; });
    return count;
  };
  EXPECT_EQ(statements(12) - statements(8), statements(8) - statements(4));
}

TEST(SparseLoops, TakeSeveralEntriesAtOnce) {
  EXPECT_THAT(loops(spmv, "y.vectorize(j, 8)"), HasSubstr("vectorized(8) for j_lane in 0..8:"));
  EXPECT_THAT(loops(spmv, "y.unroll(j, 2)"), HasSubstr("unrolled(2) for j_copy in 0..2:"));
}

TEST(SparseLoops, BalanceTasksByEntries) {
  const std::string nest = loops(spmv, "y.split_pos(i, task, i, 100).parallel(task)");
  EXPECT_THAT(nest, HasSubstr("parallel for task in 0..tasks"));
  EXPECT_THAT(nest, HasSubstr("weft_rt_search32(A_starts1"));
}

TEST(SparseLoops, BalanceTasksThatEachAppendToAVector) {
  const std::string kernel = R"((A: f32[M, N] as csr) -> (y: f32[M] as (compressed)) {
    y[i] = sum[j](A[i, j])
  })";
  EXPECT_THAT(loops(kernel, "y.split_pos(i, task, i, 100).parallel(task)"),
              HasSubstr("parallel for task in 0..tasks"));
}

TEST(Bundles, GiveEachLaneARowOfAConstMatrix) {
  const auto nest = [](const std::string& matrix, const std::string& range = "0..N") {
    return compiled(fmt::format(
                        "({}, x: f32[N]) -> (y: f32[M]) {{ y[i] = sum[j in {}](A[i, j] * x[j]) }}",
                        matrix, range),
                    "y.bundle(i, 8)")
        .nest;
  };
  for (const char* matrix : {"const A: f32[M, N] as csr", "const A: f32[M, N] as csc"}) {
    EXPECT_THAT(to_string(nest(matrix).prepare), HasSubstr("weft_rt_bundle_rows"));
    EXPECT_THAT(to_string(nest(matrix).run), HasSubstr("vectorized(8) for i_lane in 0..8:"));
  }
  for (const auto& plain :
       {nest("A: f32[M, N] as csr"), nest("const A: f32[M, N] as csr", "1..N")}) {
    EXPECT_THAT(to_string(plain.run), HasSubstr("parallel for i in 0..M:"));
    EXPECT_THAT(to_string(plain.prepare), Not(HasSubstr("weft_rt_bundle_rows")));
  }
}

TEST(SparseLoops, StopOnceAnyIsDecided) {
  EXPECT_THAT(loops("(A: bool[M, N] as csr) -> (y: bool[M]) { y[i] = any[j](A[i, j]) }"),
              HasSubstr("break"));
}

TEST(Masks, ReachAProducerWhereverItIs) {
  const std::string sddmm =
      R"((S: f32[M, N] as csr, u: f32[M, R], v: f32[N, R]) -> (P: f32[M, N] as csr) {
    dot[i, j] = sum[r](u[i, r] * v[j, r])
    P[i, j] = S[i, j] * dot[i, j]
  })";
  for (const char* chains : {"", "dot.compute_root()", "dot.compute_at(P, i)", "dot.format(csr)"}) {
    EXPECT_THAT(loops(sddmm, chains), skips_absent_entries()) << chains;
  }
}

TEST(Transposes, OfAConstOperandArePrepared) {
  const auto kernel = [](const std::string& qualifier) {
    return compiled("(" + qualifier + R"( A: f32[M, N] as csc, x: f32[N]) -> (y: f32[M]) {
      y[i] = sum[j](A[i, j] * x[j])
    })",
                    "y.parallel(i)")
        .nest;
  };
  EXPECT_THAT(to_string(kernel("").run), HasSubstr("weft_rt_convert"));
  EXPECT_THAT(to_string(kernel("const").prepare), HasSubstr("weft_rt_convert"));
  EXPECT_THAT(to_string(kernel("const").run), Not(HasSubstr("weft_rt_convert")));
}

TEST(SparseDefaults, FollowTheLevelsAndKeepTemporariesSparse) {
  const std::string schedule =
      to_string(compiled(R"((A: f32[N, N] as csr) -> (C: f32[N, N] as csr) {
        T[i, j] = sum[k](A[i, k] * A[k, j])
        C[i, j] = sum[k](T[i, k] * A[k, j])
      })",
                         "", true)
                    .schedule,
                "k");
  EXPECT_THAT(schedule, HasSubstr(".format(dense, compressed)"));
  EXPECT_THAT(schedule, HasSubstr("terms meet in a workspace"));
}

TEST(SparseLoops, TakeTheEntriesOfATransposedCopyInLanes) {
  const std::string nest = loops(R"((A: f32[M, N] as csr, x: f32[M]) -> (y: f32[N]) {
    y[j] = sum[i](A[i, j] * x[i])
  })",
                                 "y.vectorize(i, 4)");
  EXPECT_THAT(nest, HasSubstr("A_transposed_positions"));
  EXPECT_THAT(nest, Not(HasSubstr("weft_rt_search")));
}

TEST(SparseLoops, IntersectFromTheShorterSide) {
  const std::string nest = loops(R"((A: i64[N, N] as csr) -> (y: i64[N]) {
    y[i] = sum[j, k](A[i, j] * A[j, k] * A[i, k])
  })",
                                 "y.compute_root()");
  EXPECT_THAT(nest, HasSubstr("A_coordinates1_table"));
  EXPECT_THAT(nest, HasSubstr("weft_rt_gallop32"));
}

TEST(Frontiers, AreTestedOutsideTheWalk) {
  const auto tests_first = [](const std::string& kernel, const std::string& test) {
    const std::string nest = loops(kernel, "y.reorder(u, v)");
    return nest.find(test) < nest.find("for G_position");
  };
  EXPECT_TRUE(tests_first(R"((G: bool[N, N] as csr, f: bool[N]) -> (y: bool[N]) {
    y[v] = any[u](f[u] and G[u, v])
  })",
                          "if f[u]:"));
  EXPECT_TRUE(tests_first(R"((G: i32[N, N] as csr, f: i32[N]) -> (y: i32[N]) {
    y[v] = sum[u](f[u] * G[u, v])
  })",
                          "if f[u] != 0:"));
  // Its zero has to meet any NaN that G stores.
  EXPECT_FALSE(tests_first(R"((G: f32[N, N] as csr, f: f32[N]) -> (y: f32[N]) {
    y[v] = sum[u](f[u] * G[u, v])
  })",
                           "if f[u] != 0"));
}

TEST(Conversions, KeepPaddingAbsent) {
  EXPECT_THAT(loops(spmv, "y.convert(A, bsr(2, 2))"), HasSubstr("if A_converted_present3["));
}

TEST(EntryCounts, ChooseAmongSchedules) {
  EXPECT_THAT(loops(spmv, "specialize(entries(A) < M) { y.reorder(j, i) }"),
              HasSubstr("if weft_rt_count_entries(A) < "));
}

TEST(SparseDirectives, AreRefusedWithTheReason) {
  for (const auto& [chains, reason] : {
           std::pair("y.merge(j, zip)", "`zip` is not a way to merge"),
           std::pair("y.format(compressed)", "an output is computed and stored whole"),
           std::pair("y.pack(A, i)", "`pack` does not apply to `A`, which is sparse"),
           std::pair("y.split_pos(i, t, i, 8).reverse(t)", "counts stored entries"),
           std::pair("y.convert(x, csr)", "`x` is not a sparse input"),
           std::pair("y.convert(A, csc).convert(A, coo)", "`y` does not read `A`"),
           std::pair("y.if_sparse(y, few, 4)", "the terms of `y` do not read `y`"),
           std::pair("y.if_sparse(x, A, 4)", "there is already a tensor named `A`"),
           std::pair("y.rfactor(j, p) p.if_sparse(x, few, 4)", "needs a definition of the kernel"),
           std::pair("y.bundle(i, 1)", "from 2 to 32"),
           std::pair("y.bundle(j, 8)", "reduction"),
           std::pair("specialize(vector_bits(x) < 4) {}", "`vector_bits` takes no arguments"),
           std::pair("specialize(entries(x) < 4) {}", "`entries` takes the name of a sparse input"),
       }) {
    EXPECT_THAT([&] { compiled(spmv, chains); },
                testing::ThrowsMessage<ir::Error>(HasSubstr(reason)));
  }
}

TEST(SparseDirectives, ThatNeedDenseStorageAreRefused) {
  const std::string kernel = R"((const A: f32[M, N] as csr) -> (y: f32[M], z: f32[M]) {
    t[i, j] = A[i, j] * 2
    y[i] = sum[j in 0..N](t[i, j])
    z[i] = 1
  })";
  for (const auto& one : {
           std::pair("t.prefetch(A, j, 4)", "`prefetch` does not apply to `A`, which is sparse"),
           std::pair("t.format(csr).fold(i)", "`fold` does not apply to `t`, which is sparse"),
           std::pair("t.format(csr).prepare()", "`prepare` does not apply to `t`, which is sparse"),
           std::pair("t.format(csr).store_at(y, i)", "`store_at` does not apply to `t`"),
           std::pair("t.format(csr).compute_with(z, i)", "`compute_with` does not apply to `t`"),
       }) {
    EXPECT_THAT([&] { compiled(kernel, one.first); },
                testing::ThrowsMessage<ir::Error>(HasSubstr(one.second)));
  }
}

TEST(SparseDirectives, NothingIsPreparedFromASparseTemporary) {
  const std::string kernel = R"((const w: f32[N, N]) -> (y: f32[N, N]) {
    let t: f32[N, N] as csr
    t[i, j] = w[i, j]
    u[i, j] = t[j, i] + 1
    y[i, j] = u[i, j] * 2
  })";
  EXPECT_THAT([&] { compiled(kernel, "u.prepare()"); },
              testing::ThrowsMessage<ir::Error>(HasSubstr("reads the sparse temporary `t")));
}

}  // namespace
}  // namespace weft::test
