#include <cmath>
#include <cstdint>
#include <vector>

#include "tests/dsl/errors.h"

namespace weft {
namespace {

using testing::ElementsAre;

class Sparse : public testing::Test {
 protected:
  Function addition() {
    const Input other("B", f64, {N, N}, csr);
    C(i, j) = A(i, j) + other(i, j);
    return Kernel("add", {constant(A), other}, {C}).jit();
  }

  Size N{"N"};
  Input A{"A", f64, {N, N}, csr};
  Output C{"C", f64, {N, N}, csr};
  Index i{"i"};
  Index j{"j"};

  // 1 . 2
  // . . .
  // . 3 .
  std::vector<int32_t> starts = {0, 2, 2, 3};
  std::vector<int32_t> columns = {0, 2, 1};
  std::vector<double> values = {1, 2, 3};
  SparseView<double, 2> matrix = csr_view(3, 3, 3, starts.data(), columns.data(), values.data());
};

std::vector<double> values_of(const SparseView<double, 2>& matrix) {
  return {matrix.values(), matrix.values() + matrix.count(1)};
}

TEST_F(Sparse, PrintsAsText) {
  const Input B("B", f64, {N, N}, bsr(2, 4).index(i64).fill(-INFINITY));
  const Input x("x", f64, {N}, Format().fill(1));
  const Tensor t("t", f64, {N, N}, levels({Level::Dense, Level::Hash}).order({1, 0}));
  t(i, j) = if_then_else(stored(A(i, j)), B(i, j), x(j));
  C(i, j) = t(i, j);
  Schedule s;
  s[t].format(levels({Level::Compressed, Level::Bitmap}).order({1, 0}).index(i64));
  s["u"].format(bsr(4, 4));
  s[C].split_pos(j, "jo", "ji", 64).merge("ji", Merge::Gallop);

  const std::string text = Kernel("k", {A, B, x}, {C}).scheduled(s).text();
  EXPECT_EQ(
      text,
      R"(kernel k(A: f64[N, N] as csr, B: f64[N, N] as bsr(2, 4) index i64 fill -inf, x: f64[N] fill 1)
    -> (C: f64[N, N] as csr) {
  let t: f64[N, N] as (dense, hash) order(1, 0)
  t[i, j] = if stored(A[i, j]) then B[i, j] else x[j]
  C[i, j] = t[i, j]
}

schedule k {
  t.format(compressed, bitmap, order(1, 0), i64)
  u.format(bsr(4, 4))
  C.split_pos(j, jo, ji, 64).merge(ji, gallop)
}
)");
  EXPECT_EQ(Kernel::parse(text).text(), text);
}

TEST_F(Sparse, BlamesTheLineOfAWrongFormat) {
  const Input vector("v", f32, {N}, csr);
  EXPECT_THAT(error_of([&] { Kernel("k", {vector}, {}); }), error_at(1, "a format for matrices"));
  const auto fill_with_size = [&] { return csr.fill(N); };
  EXPECT_THAT(error_of(fill_with_size), error_at(1, "must be a number or a bool"));
  const auto fill_in_directive = [&] { Schedule()[C].format(csr.fill(1)); };
  EXPECT_THAT(error_of(fill_in_directive), error_at(1, "takes levels, and no `fill`"));
}

TEST_F(Sparse, TakesViewsAndGivesBuffers) {
  const Function add = addition();
  SparseBuffer<double, 2> twice;
  add(matrix, matrix, twice);
  twice.validate();
  EXPECT_THAT(values_of(twice), ElementsAre(2, 4, 6));
  EXPECT_THAT(std::vector(twice.starts(1), twice.starts(1) + 4), ElementsAre(0, 2, 2, 3));

  SparseBuffer<double, 2> thrice;
  add.prepare(matrix)(twice, thrice);
  EXPECT_THAT(values_of(thrice), ElementsAre(3, 6, 9));

  weft_sparse result{};
  add(matrix.descriptor(), thrice, result);
  EXPECT_THAT(values_of(SparseView<double, 2>(result)), ElementsAre(4, 8, 12));
  weft_sparse_release(&result);
}

TEST_F(Sparse, RefusesArgumentsOfTheWrongKind) {
  const Function add = addition();
  Buffer<double> dense({3, 3});
  SparseBuffer<double, 2> sum;
  SparseBuffer<float, 2> narrow;
  EXPECT_THAT(error_of([&] { add(dense, matrix, sum); }), error_at(0, "takes a `SparseView`"));
  EXPECT_THAT(error_of([&] { add(matrix, matrix, matrix); }), error_at(0, "a `SparseBuffer`"));
  EXPECT_THAT(error_of([&] { add(matrix, matrix, narrow); }), error_at(0, "its buffer is f32"));
  const auto by_columns = csc_view(3, 3, 3, starts.data(), columns.data(), values.data());
  EXPECT_THAT(error_of([&] { add(matrix, by_columns, sum); }), testing::HasSubstr("`B`"));
}

}  // namespace
}  // namespace weft
