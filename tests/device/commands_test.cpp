// The command line and CMake, for GPU targets.
#include "codegen/toolchain/toolchain.h"
#include "tests/cmake/project.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

class GpuCommands : public testing::Test {
 protected:
  void SetUp() override {
    project_.write("scale.weft", R"(
      kernel scale(inout calls: i32[N], x: f32[N], const gain: f32 = 2) -> (y: f32[N]) {
        calls[n] += 1
        y[n] = x[n] * gain
      })");
    project_.write("x.tns", "1 1\n2 2\n3 3\n");
  }

  bool has_driver() const { return project_.run("ldconfig -p | grep libcuda.so.1").succeeded; }

  const Project project_;
};

TEST_F(GpuCommands, RunCopiesFilesBothWaysAndKeepsEachTargetsCodeApart) {
  for (const std::string target : {"cuda-sim", "host", "cuda-sim"}) {
    EXPECT_EQ(project_.output_of("WEFT_CACHE=cache weft run scale.weft calls=x.tns x=x.tns "
                                 "--target " +
                                 target),
              "calls: i32[3] = [2, 3, 4]\ny: f32[3] = [2, 4, 6]\n");
  }
}

TEST_F(GpuCommands, BenchAndTheTunerMeasureOnTheDevice) {
  EXPECT_THAT(project_.output_of("weft bench scale.weft N=100 --target cuda-sim"),
              AllOf(HasSubstr("a call (median of"), HasSubstr("the simulator's times")));
  EXPECT_THAT(
      project_.output_of("weft schedule scale.weft N=100 --target cuda-sim --tune 3 -o tuned.weft"),
      testing::Not(HasSubstr("skipped")));
  EXPECT_THAT(project_.output_of("weft run scale.weft calls=x.tns x=x.tns --target cuda-sim "
                                 "--schedule tuned.weft --no-auto"),
              HasSubstr("[2, 4, 6]"));
}

TEST_F(GpuCommands, PrintingNeedsNoToolkitButAnObjectDoes) {
  const std::string weft = "WEFT_NVRTC=off weft ";
  project_.output_of(weft + "compile scale.weft --target cuda --emit cuda,header,loops -o out");
  EXPECT_THAT(project_.read("out/scale.cu"), HasSubstr("extern \"C\" __global__ void"));
  project_.output_of(weft + "schedule scale.weft --target cuda");
  project_.output_of(weft + "explain scale.weft --target cuda");
  project_.output_of(weft + "explain scale.weft --target cuda --html page.html");
  EXPECT_THAT(project_.failure_of(weft + "compile scale.weft --target cuda -o objects"),
              HasSubstr("NVRTC"));
  EXPECT_FALSE(project_.run("test -e objects").succeeded);
}

TEST_F(GpuCommands, SayWhenThereIsNoDriverOrNoDevice) {
  const std::string run = "weft run scale.weft calls=x.tns x=x.tns --target cuda; test $? = 1";
  if (has_driver()) {
    EXPECT_THAT(project_.output_of("export CUDA_VISIBLE_DEVICES=; " + run),
                HasSubstr("cannot find a CUDA device"));
    return;
  }
  EXPECT_THAT(project_.output_of(run), HasSubstr("error: there is no CUDA driver"));
#ifdef WEFT_DRIVER_LIBRARY
  // The toolkit's stub has every function, and fails to start.
  EXPECT_THAT(project_.output_of("ln -s " + Project::quoted(WEFT_DRIVER_LIBRARY) +
                                 " libcuda.so.1; export LD_LIBRARY_PATH=.; " + run),
              HasSubstr("error: cannot find a CUDA device"));
#endif
}

TEST_F(GpuCommands, AProgramInCLinksEitherTarget) {
  project_.write("main.c", R"(
    #include <stdio.h>
    #include "kernel.h"
    int main(void) {
      const int64_t shape[] = {0};
      const weft_tensor x = {NULL, {WEFT_CUDA, 0}, 1, {WEFT_FLOAT, 32, 1}, shape, NULL, 0};
      const weft_tensor calls = {NULL, {WEFT_CUDA, 0}, 1, {WEFT_INT, 32, 1}, shape, NULL, 0};
      scale_state* state = NULL;
      int status = scale_prepare(2, &state, NULL);
      status = status ? status : scale_run(state, &calls, &x, &x, NULL);
      printf("%d %d %s", status, scale(&calls, &x, 2, &x, NULL), weft_error_message());
      return scale_release(state);
    })");
  project_.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user C)
    find_package(Weft REQUIRED)
    weft_add_kernel(kernel SOURCE scale.weft TARGETS ${GPU})
    add_executable(app main.c)
    target_compile_options(app PRIVATE -std=c99 -pedantic -Wall -Werror)
    target_link_libraries(app PRIVATE kernel))");
  const auto output_for = [&](const std::string& target) {
    project_.output_of("cmake -B build -G Ninja -DWeft_DIR=\"$WEFT\" -DGPU=" + target +
                       " && ninja -C build");
    return project_.output_of("build/app");
  };
  EXPECT_EQ(output_for("cuda-sim"), "0 0 ");
  if (!codegen::has_nvrtc() || has_driver()) {
    GTEST_SKIP() << "the rest needs NVRTC, and a machine with no driver";
  }
  EXPECT_THAT(output_for("cuda:sm_86"), HasSubstr("7 7 error: there is no CUDA driver"));
}

}  // namespace
}  // namespace weft::test
