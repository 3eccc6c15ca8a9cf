#include "codegen/entry/header.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "codegen/llvm/emit.h"
#include "codegen/llvm/targets.h"
#include "runtime/io/files.h"
#include "tests/entry/kernels.h"

namespace weft::codegen {
namespace {

using testing::HasSubstr;

bool succeeds(std::vector<std::string> command) {
  std::vector<char*> words;
  for (std::string& word : command) {
    words.push_back(word.data());
  }
  words.push_back(nullptr);
  pid_t child = 0;
  int status = -1;
  return posix_spawn(&child, words[0], nullptr, nullptr, words.data(), environ) == 0 &&
         waitpid(child, &status, 0) == child && status == 0;
}

class Header : public testing::Test {
 protected:
  void SetUp() override { ASSERT_NE(mkdtemp(folder_.data()), nullptr); }
  void TearDown() override { std::filesystem::remove_all(folder_); }

  /// Builds `source` with the kernel `weighted` and the runtime alone, and runs it.
  bool runs(const std::string& compiler, const std::string& standard, const std::string& name,
            const std::string& source) const {
    const ir::Program program = weighted_program();
    const ir::Module module = build_entry_points(program, weighted_loops(program));
    const ir::Program odd = checked(
        "kernel Odd(inout EOF: bf16[N], a: bool = true, b: f32 = -inf, c: f64 = nan, d: f32 = 1e20,"
        " e: i64 = -9223372036854775808, f: u64 = 0xffffffffffffffff) -> (arg_a: u8) { arg_a = 0 "
        "}");
    io::write_files({{folder_ + "/weighted.h", c_header(program)},
                     {folder_ + "/odd.h", c_header(odd)},
                     {folder_ + "/weighted.o", emit_object(module, target_named("host"))},
                     {folder_ + "/" + name, source}});
    const std::string include = WEFT_SOURCE_DIR "/runtime/include";
    return succeeds({compiler, standard, "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Werror",
                     "-fopenmp", "-I", include, folder_ + "/" + name, folder_ + "/weighted.o",
                     WEFT_RUNTIME_LIBRARY, "-o", folder_ + "/main"}) &&
           succeeds({folder_ + "/main"});
  }

 private:
  std::string folder_ = testing::TempDir() + "weft-header-XXXXXX";
};

TEST_F(Header, ServesAPlainCProgram) {
  EXPECT_TRUE(runs(WEFT_C_COMPILER, "-std=c99", "main.c", R"(
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include "odd.h"
#include "weighted.h"

int main(void) {
  float in[2] = {3, 4}, out[2] = {0, 0};
  const int64_t shape[1] = {2};
  const weft_tensor x = {in, {WEFT_CPU, 0}, 1, {WEFT_FLOAT, 32, 1}, shape, NULL, 0};
  const weft_tensor y = {out, {WEFT_CPU, 0}, 1, {WEFT_FLOAT, 32, 1}, shape, NULL, 0};
  weighted_state* state;
  if (weighted(&x, &x, 0.5f, -3, &y) != WEFT_OK || out[1] != 5) return 1;
  if (weighted_prepare(&x, 2, &state) != WEFT_OK) return 2;
  if (weighted_run(state, &x, 1, &y) != WEFT_OK || out[0] != 19) return 3;
  if (weighted_run(state, &y, 1, &y) != WEFT_BAD_ARGUMENT) return 4;
  weighted_release(state);
  return strstr(weft_error_message(), "`int` is written, but overlaps `class`") == NULL;
})"));
}

TEST_F(Header, ServesACppProgram) {
  EXPECT_TRUE(runs(WEFT_CXX_COMPILER, "-std=c++17", "main.cpp", R"(
#include <cerrno>
#include <cstdio>
#include "odd.h"
#include "weighted.h"

int main() {
  float in[2] = {3, 4}, out[2] = {0, 0};
  const weft::View x(in, {2}), y(out, {2});
  weighted(x, x, y);
  if (out[0] != 17) return 1;
  weighted(x, x, 1, y);
  if (out[0] != 8) return 2;
  weighted_prepared first(x, 3);
  const weighted_prepared moved = std::move(first);
  moved(x, 5, y);
  if (out[1] != 53) return 3;
  try {
    moved(x, {out, {1}});
  } catch (const weft::Error& error) {
    return error.status() != WEFT_BAD_SHAPE;
  }
  return 4;
})"));
}

TEST(KernelNames, ThatCCannotHaveAreRefused) {
  const auto outcome = [](const std::string& name) -> std::string {
    ir::Program program = checked("kernel k() -> (y: f32) { y = 0 }");
    program.name = name;
    try {
      return c_header(program);
    } catch (const ir::Error& error) {
      return error.what();
    }
  };
  for (const char* name : {"exp", "free", "memset", "main", "assert", "size_t", "stdin"}) {
    EXPECT_THAT(outcome(name), HasSubstr("already has a meaning in the C library")) << name;
  }
  EXPECT_THAT(outcome("class"), HasSubstr("`class` is a keyword"));
  EXPECT_THAT(outcome("weft_rt_free"), HasSubstr("reserved"));
  EXPECT_THAT(outcome("a*/b"), HasSubstr("not a C identifier"));
  for (const std::string name : {"GEMM", "matmul_t", "blur"}) {
    EXPECT_THAT(outcome(name), HasSubstr("int " + name + "(const weft_tensor*"));
  }
}

}  // namespace
}  // namespace weft::codegen
