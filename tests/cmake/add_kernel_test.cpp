#include "tests/cmake/project.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

constexpr const char* configure = R"(cmake -S . -B "the build" -G Ninja -DWeft_DIR="$WEFT")";
constexpr const char* build = R"(cmake --build "the build" -j 2)";
constexpr const char* app = R"("the build/app")";
constexpr const char* no_work = "no work to do";

std::string lists(const std::string& body,
                  const std::string& weft = "find_package(Weft REQUIRED)") {
  return "cmake_minimum_required(VERSION 3.25)\nproject(user CXX)\n" + weft + "\n" + body + "\n";
}

std::string with_app(const std::string& arguments) {
  return "weft_add_kernel(kernel " + arguments + R"()
    add_executable(app main.cpp)
    target_compile_features(app PRIVATE cxx_std_17)
    target_link_libraries(app PRIVATE kernel))";
}

std::string scale_by(const std::string& factor, const std::string& name = "scale") {
  return "kernel " + name + "(x: f32[N]) -> (y: f32[N]) {\n  y[i] = x[i] * " + factor + "\n}\n";
}

constexpr const char* main_source = R"(
  #include <cstdio>
  #include "kernel.h"
  int main() {
    float x[] = {1, 2, 3}, y[3];
    try {
      scale(weft::View(x, {3}), weft::View(y, {3}));
      std::printf("%g", y[2]);
    } catch (const weft::Error& error) {
      std::printf("%s", error.what());
    }
  })";

TEST(AddKernel, FollowsTheEntriesOfItsTuningDatabase) {
  const Project project;
  project.write("CMakeLists.txt", lists(with_app(R"(SOURCE scale.weft TUNING "tuned [1]")")));
  project.write("main.cpp", main_source);
  project.write("scale.weft", scale_by("2"));
  project.output_of(configure);
  EXPECT_THAT(project.output_of(build), HasSubstr("no tuned schedule fits"));
  project.output_of(R"(weft schedule scale.weft N=3 --tune 20 --tuning "tuned [1]" 2>progress &
    while kill -0 $! && ! grep -q 'a call' progress; do sleep 0.02; done; kill $!; wait)");
  EXPECT_THAT(project.output_of(build), HasSubstr("using this tuned schedule"));
  EXPECT_EQ(project.output_of(app), "6");
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));
  project.output_of(R"(rm "tuned [1]"/*)");
  EXPECT_THAT(project.output_of(build), HasSubstr("no tuned schedule fits"));
}

TEST(AddKernel, RebuildsTextExactlyWhenSomethingChanges) {
  const Project project;
  // A copy of the compiler, so that the test can change it.
  project.output_of(R"(cp "$WEFT/bin/weft" compiler)");
  const auto set_options = [&](const std::string& options) {
    project.write("CMakeLists.txt", lists(R"(
      set_target_properties(Weft::compiler PROPERTIES IMPORTED_LOCATION "${CMAKE_SOURCE_DIR}/compiler")
      )" + with_app(R"(SOURCE "my kernels/a b.weft" SCHEDULE "c d.weft" )" + options)));
  };
  const auto only_the_kernel =
      AllOf(HasSubstr("Compiling Weft kernel"), Not(HasSubstr("main.cpp")));
  set_options("");
  project.write("main.cpp", main_source);
  project.write("my kernels/a b.weft", scale_by("2"));
  project.write("c d.weft", "schedule scale { y.vectorize(i, 4) }");
  project.output_of(configure);
  project.output_of(build);
  EXPECT_EQ(project.output_of(app), "6");
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));
  EXPECT_THAT(project.output_of(std::string("ldd ") + app),
              AllOf(Not(HasSubstr("LLVM")), Not(HasSubstr("fmt"))));

  project.write("my kernels/a b.weft", scale_by("5"));
  EXPECT_THAT(project.output_of(build), only_the_kernel);
  EXPECT_EQ(project.output_of(app), "15");

  project.write("c d.weft", "schedule scale { y.unroll(nowhere) }");
  EXPECT_THAT(project.failure_of(build), HasSubstr("c d.weft:1:"));
  project.failure_of(build);
  project.write("c d.weft", "schedule scale { y.unroll(i, 2) }");
  EXPECT_THAT(project.output_of(build), only_the_kernel);

  project.output_of("touch compiler");
  EXPECT_THAT(project.output_of(build), only_the_kernel);

  project.write("my kernels/a b.weft", scale_by("5") + scale_by("7", "other"));
  EXPECT_THAT(project.failure_of(build), HasSubstr("several kernels"));
  set_options("KERNEL scale ESTIMATES N=100");
  project.output_of(build);
  set_options("KERNEL scale SIZES N=4");
  project.output_of(build);
  EXPECT_THAT(project.output_of(app), HasSubstr("error:"));
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));
}

TEST(AddKernel, FollowsImportedFiles) {
  const Project project;
  project.write("CMakeLists.txt", lists(with_app("SOURCE scale.weft")));
  project.write("main.cpp", main_source);
  const std::string caller = "kernel scale(x: f32[N]) -> (y: f32[N]) { y = inner(x) }";
  project.write("scale.weft", "import \"my cells/inner.weft\"" + caller);
  project.write("my cells/inner.weft", scale_by("2", "inner"));
  project.output_of(configure);
  project.output_of(build);
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));

  project.write("my cells/inner.weft", scale_by("5", "inner"));
  project.output_of(build);
  EXPECT_EQ(project.output_of(app), "15");

  project.write("scale.weft", scale_by("7", "inner") + caller);
  project.output_of("rm -r 'my cells'");
  project.output_of(build);
  EXPECT_EQ(project.output_of(app), "21");
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));
}

TEST(AddKernel, FollowsACppSourcesHeadersAndNamesItsLines) {
  const Project project;
  project.write("CMakeLists.txt", lists(with_app(R"(SOURCE "my kernel.cpp")")));
  project.write("main.cpp", main_source);
  project.write("choices.h", "constexpr int factor = 2; constexpr auto loop = \"i\";");
  project.write("my kernel.cpp", R"(#include <weft/weft.h>
    #include "choices.h"
    using namespace weft;
    std::vector<Kernel> weft_kernels() {
      Size N("N");
      Input x("x", f32, {N});
      Output y("y", f32, {N});
      Index i("i");
      y(i) = x(i) * factor;
      Schedule s;
      s[y].vectorize(loop, 4);
      return {Kernel("scale", {x}, {y}).scheduled(s)};
    })");
  project.output_of(configure);
  project.output_of(build);
  EXPECT_EQ(project.output_of(app), "6");
  EXPECT_EQ(project.read("the build/weft_kernels/kernel/kernel.weft"),
            scale_by("2") + "\nschedule scale {\n  y.vectorize(i, 4)\n}\n");
  EXPECT_THAT(project.output_of(build), HasSubstr(no_work));

  project.write("choices.h", "constexpr int factor = 2; constexpr auto loop = \"nowhere\";");
  EXPECT_THAT(project.failure_of(build),
              AllOf(HasSubstr("my kernel.cpp:11:"), HasSubstr("s[y].vectorize(loop, 4);")));
}

TEST(AddKernel, RefusesWrongArguments) {
  const Project project;
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"", "give SOURCE"},
      {"SOURCE a.weft b.weft", "unknown arguments: b.weft"},
      {"SOURCE a.weft SCHEDULE", "SCHEDULE needs a value"},
      {"SOURCE a.weft SIZES 4", "NAME=VALUE"},
  };
  for (const auto& [arguments, message] : cases) {
    project.write("CMakeLists.txt", lists(with_app(arguments)));
    EXPECT_THAT(project.failure_of(configure), HasSubstr(message));
  }
}

// Building all of Weft a second time would take minutes, so this reads the plan of the build.
TEST(AddKernel, BuildsTheCompilerFirstUnderAddSubdirectory) {
  const Project project;
  project.write("CMakeLists.txt",
                lists(with_app("SOURCE a.weft"), "add_subdirectory(\"" WEFT_SOURCE_DIR "\" weft)"));
  project.write("main.cpp", main_source);
  project.write("a.weft", scale_by("2"));
  project.output_of(configure);
  const std::string plan = project.output_of(R"(ninja -C "the build" -t commands app)");
  EXPECT_THAT(plan, testing::ContainsRegex("-o weft/bin/weft .*WeftCompileKernel.*-o app "));
  EXPECT_THAT(plan, Not(HasSubstr("/tests/")));
}

}  // namespace
}  // namespace weft::test
