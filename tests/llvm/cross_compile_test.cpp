// The whole way to another machine: `weft compile`, a cross compiler, and an emulator.
#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/llvm/emulator.h"

namespace weft::codegen::test {
namespace {

constexpr const char* kernel = R"(
kernel softmax(x: f32[N, D]) -> (y: f32[N, D]) {
  top[n] = max[k](x[n, k])
  e[n, d] = exp(x[n, d] - top[n])
  total[n] = sum[k](e[n, k])
  y[n, d] = e[n, d] / total[n]
}

schedule softmax {
  y.parallel(n).vectorize(d, 8)
  top.compute_at(y, n).vectorize(k, 8)
  e.compute_at(y, n).vectorize(d, 8)
  total.compute_at(y, n).vectorize(k, 8)
}
)";

constexpr const char* program = R"(
#include <math.h>
#include <stdio.h>

#include "softmax.h"

enum { rows = 300, columns = 203 };
static float x[rows][columns], y[rows][columns];

int main(void) {
  const int64_t shape[] = {rows, columns};
  const weft_tensor input = {x, {WEFT_CPU, 0}, 2, {WEFT_FLOAT, 32, 1}, shape};
  const weft_tensor output = {y, {WEFT_CPU, 0}, 2, {WEFT_FLOAT, 32, 1}, shape};
  for (int i = 0; i < rows * columns; ++i) {
    x[i / columns][i % columns] = 5 * sin(i);
  }
  int right = 0;
  const int status = softmax(&input, &output);
  for (int n = 0; n < rows; ++n) {
    double total = 0;
    for (int d = 0; d < columns; ++d) {
      total += exp(x[n][d]);
    }
    for (int d = 0; d < columns; ++d) {
      right += fabs(y[n][d] * total / exp(x[n][d]) - 1) < 1e-5;
    }
  }
  printf("status %d, %d right", status, right);
}
)";

TEST(CrossCompilation, AKernelRunsOnAArch64) {
  if (!has_emulator()) {
    GTEST_SKIP() << no_emulator;
  }
  const Workspace workspace;
  workspace.write("softmax.weft", kernel);
  workspace.write("main.c", program);
  setenv("WEFT_COMMAND", WEFT_COMMAND, 1);
  workspace.run("\"$WEFT_COMMAND\" compile softmax.weft --target aarch64 -o .");
  workspace.run(R"(aarch64-linux-gnu-gcc -c -I"$WEFT/runtime/include" main.c)");
  // A C compiler links it, as the runtime needs nothing of the C++ library.
  workspace.run(R"(R="$WEFT/runtime"
      aarch64-linux-gnu-gcc -static -std=c++20 -fopenmp -fno-exceptions -I"$WEFT" -I"$R/include" \
        "$R"/*.cpp "$R"/sparse/*.cpp "$R"/gpu/*.cpp "$R"/gpu/sparse/*.cpp *.o -lm)");
  workspace.run("OMP_NUM_THREADS=2 qemu-aarch64 a.out >output");
  EXPECT_EQ(workspace.read("output"), "status 0, 60900 right");
}

}  // namespace
}  // namespace weft::codegen::test
