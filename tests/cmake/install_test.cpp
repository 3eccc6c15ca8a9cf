// The installed package, after it has been moved away from where it was installed.
#include "tests/cmake/project.h"
#include "tests/sanitizer.h"

namespace weft::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* lists = R"(
  cmake_minimum_required(VERSION 3.25)
  project(user C CXX)
  find_package(Weft 0.1 REQUIRED)
  weft_add_kernel(twice SOURCE twice.weft)
  weft_add_kernel(total SOURCE total.cpp)
  target_include_directories(total_generator PRIVATE "more headers")
  target_compile_definitions(total_generator PRIVATE START=100)
  add_executable(app main.cpp)
  target_compile_features(app PRIVATE cxx_std_17)
  target_link_libraries(app PRIVATE twice total))";

constexpr const char* total_source = R"(
  #include "language.h"
  std::vector<Kernel> weft_kernels() {
    Size N("N");
    Input x("x", f32, {N});
    Output result("result", f32);
    Index k("k");
    result() = START + sum(k, x(k));
    return {Kernel("total", {x}, {result})};
  })";

constexpr const char* main_source = R"(
  #include <cstdio>
  #include "total.h"
  #include "twice.h"
  int main() {
    static float x[100000] = {1, 2, 3}, y[100000], result;
    twice(weft::View(x, {100000}), weft::View(y, {100000}));
    total(weft::View(y, {100000}), weft::View(&result));
    std::printf("%g", result);
  })";

constexpr const char* configure =
    R"(cmake -S . -B build -G Ninja -DCMAKE_PREFIX_PATH="$PWD/moved here" )";
constexpr const char* for_aarch64 =
    "-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 "
    "-DCMAKE_C_COMPILER=aarch64-linux-gnu-gcc -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++";

class Installed : public testing::Test {
 protected:
  Installed() {
    project.output_of(R"(cmake --install "$WEFT" --prefix first && mv first "moved here")");
    project.write("CMakeLists.txt", lists);
    project.write("twice.weft", "kernel twice(x: f32[N]) -> (y: f32[N]) { y[i] = 2 * x[i] }");
    project.write("total.cpp", total_source);
    project.write("more headers/language.h", "#include <weft/weft.h>\nusing namespace weft;");
    project.write("main.cpp", main_source);
  }

  bool can_cross_compile() const {
    return !has_address_sanitizer &&
           project.run("command -v aarch64-linux-gnu-g++ && command -v qemu-aarch64").succeeded;
  }

  const Project project;
};

TEST_F(Installed, BuildsAProgramThatNeedsNothingOfTheCompiler) {
  EXPECT_EQ(
      project.output_of(R"(! grep -rIl -e "$WEFT" -e ")" WEFT_SOURCE_DIR R"(/" "moved here")"), "");
  project.output_of(std::string(configure) + "&& cmake --build build");
  EXPECT_EQ(project.output_of("rm -r 'moved here' && build/app"), "112");
  EXPECT_THAT(project.output_of("ldd build/app"), Not(ContainsRegex("LLVM|isl|boost|fmt")));
}

TEST_F(Installed, CrossCompilesKernelsAndTheRuntime) {
  if (!can_cross_compile()) {
    GTEST_SKIP() << "this needs aarch64-linux-gnu-g++ and qemu-aarch64, and no sanitizer";
  }
  project.output_of(std::string(configure) + for_aarch64 + " && cmake --build build -j 2");
  EXPECT_EQ(project.output_of("OMP_NUM_THREADS=2 qemu-aarch64 -L /usr/aarch64-linux-gnu build/app"),
            "112");
  EXPECT_THAT(project.output_of("cmake --build build"), HasSubstr("no work to do"));
  EXPECT_THAT(project.output_of("touch 'more headers/language.h' && cmake --build build"),
              HasSubstr("Building total_generator"));

  project.output_of("sed -i 's/twice.weft/& TARGETS host/' CMakeLists.txt");
  EXPECT_THAT(project.failure_of("cmake build"), HasSubstr("`host` does not suit"));
}

TEST_F(Installed, RefusesAVersionThatItIsNot) {
  project.write("CMakeLists.txt", R"(
    cmake_minimum_required(VERSION 3.25)
    project(user NONE)
    find_package(Weft 999 REQUIRED))");
  EXPECT_THAT(project.failure_of(configure), HasSubstr("WeftConfig.cmake, version: "));
}

TEST(Packages, HoldTheInstalledTreeAndNameWhatTheyNeed) {
  const Project project;
  if (!project.run("command -v dpkg-shlibdeps").succeeded) {
    GTEST_SKIP() << "this needs dpkg-dev";
  }
  // With no compression, which would take most of the time.
  project.output_of(R"(cpack --config "$WEFT/CPackConfig.cmake" -B . -G DEB \
                             -D CPACK_DEBIAN_COMPRESSION_TYPE=none)");
  EXPECT_THAT(project.output_of("dpkg-deb --field weft_*.deb Depends"),
              AllOf(HasSubstr("libllvm"), HasSubstr("libfmt"), Not(HasSubstr("-dev"))));
  EXPECT_THAT(project.output_of("dpkg-deb -x weft_*.deb root && root/usr/bin/weft --version"),
              HasSubstr("weft "));
  project.output_of("test -f root/usr/lib/cmake/Weft/WeftConfig.cmake");
}

}  // namespace
}  // namespace weft::test
