#include "sparse_add.h"
#include "sparse_harness.h"

int main() {
  const int rows = 30000;
  const int columns = 300;  // Narrow, so that the two patterns often meet.
  const app::Rows first = app::random_rows(rows, columns, 10, 1);
  const app::Rows second = app::random_rows(rows, columns, 10, 2);
  const app::Csr<double> a(first, columns);
  const app::Csr<double> b(second, columns);
  weft::SparseBuffer<double, 2> c;

  app::Rows expected = first;
  for (int i = 0; i < rows; ++i) {
    for (const auto& [j, value] : second[i]) {
      expected[i][j] += value;
    }
  }

  const double entries = a.entries() + b.entries();
  const auto call = [&] { sparse_add(a.view(), b.view(), c); };
  return app::check_and_time({"sparse_add 30000 x 300", 0, entries, "billion entries/s"}, call, c,
                             app::Csr<double>(expected, columns));
}
