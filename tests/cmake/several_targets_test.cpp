// One library for several instruction sets, run on emulated processors.
#include "tests/cmake/project.h"
#include "tests/sanitizer.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

// With these inputs, `a * a - b` is 0 unless it is fused, which tells the variants apart. The
// packed `w` is laid out for the variant's vectors, so another's state would give a wrong product.
constexpr const char* kernel = R"(
  kernel probe(a: f32, b: f32, x: f32[M, K], const w: f32[K, N]) -> (residue: f32, y: f32[M, N]) {
    residue = a * a - b
    y[i, j] = sum[k](x[i, k] * w[k, j]) + sin(a - a)
  })";

constexpr const char* main_source = R"(
  #include <stdio.h>
  #include "portable.h"
  int main(void) {
    static float x[7][5], w[5][37], y[7][37], residue;
    int64_t x_shape[] = {7, 5}, w_shape[] = {5, 37}, y_shape[] = {7, 37};
    for (int i = 0; i < 35; ++i) x[i / 5][i % 5] = 1;
    for (int i = 0; i < 185; ++i) w[i / 37][i % 37] = i;
    weft_tensor tx = {x, {1, 0}, 2, {2, 32, 1}, x_shape}, tw = tx, ty = tx, tr = tx;
    tw.data = w, tw.shape = w_shape, ty.data = y, ty.shape = y_shape, tr.data = &residue, tr.ndim = 0;
    probe_state* state = (probe_state*)x;
    int status = probe_prepare(&tw, &state);
    if (status == WEFT_UNSUPPORTED_CPU && !state && probe(1, 1, &tx, &tw, &tr, &ty) == status) {
      printf("%s", weft_error_message());
      return probe_release(state);
    }
    status |= probe_run(state, 4097, 4097.0f * 4097.0f, &tx, &tr, &ty);
    printf("%s %g", residue != 0 ? "fused" : "unfused", y[6][36]);
    return status | probe_release(state);
  })";

TEST(SeveralTargets, EachProcessorRunsTheNewestThatItCan) {
  const Project project;
  if (has_address_sanitizer ||
      !project.run("test $(uname -m) = x86_64 && command -v qemu-x86_64").succeeded) {
    GTEST_SKIP() << "this needs qemu-x86_64 on an x86-64 machine, and no sanitizer";
  }
  project.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user C)
    find_package(Weft REQUIRED)
    weft_add_kernel(portable SOURCE probe.weft TARGETS x86-64-v3 x86-64-v4 x86-64-v2)
    add_executable(app main.c)
    target_link_libraries(app PRIVATE portable))");
  project.write("probe.weft", kernel);
  project.write("main.c", main_source);
  project.output_of(R"(cmake -S . -B build -G Ninja -DWeft_DIR="$WEFT" && cmake --build build)");
  const auto on = [&](const std::string& processor) {
    return project.output_of("qemu-x86_64 -cpu " + processor + " build/app 2>/dev/null");
  };
  EXPECT_EQ(on("Haswell"), "fused 550");
  EXPECT_EQ(on("Haswell,-xsave"), "unfused 550") << "the system does not save wide registers";
  EXPECT_EQ(on("Nehalem"), "unfused 550");
  EXPECT_THAT(
      on("core2duo"),
      AllOf(HasSubstr("probe.weft:2:"),
            HasSubstr("compiled for x86-64-v2 and later, but this processor is x86-64-v1")));
  EXPECT_THAT(project.output_of("build/app"), HasSubstr("fused 550"));
  EXPECT_THAT(project.output_of("objdump -d build/libportable.a"), HasSubstr("%zmm"));
  EXPECT_THAT(project.output_of("ldd build/app"), Not(HasSubstr("LLVM")));
}

TEST(SeveralTargets, MustBeDistinctLevelsOfX86) {
  const Project project;
  project.write("probe.weft", kernel);
  const std::vector<std::pair<std::string, const char*>> cases = {
      {"compile -o . --target x86-64-v2,host", "`host` cannot be one of several"},
      {"compile -o . --target aarch64,x86-64-v3", "`aarch64` cannot be one of several"},
      {"compile -o . --target x86-64-v3,x86-64-v3", "given twice"},
      {"compile -o . --target x86-64-v3,", "there is no target ``"},
      {"explain --target x86-64-v2,x86-64-v3", "only `compile` takes several"},
  };
  for (const auto& [arguments, message] : cases) {
    EXPECT_THAT(project.failure_of("weft " + arguments + " probe.weft"), HasSubstr(message));
  }
}

}  // namespace
}  // namespace weft::test
