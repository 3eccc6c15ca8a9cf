// Sparse tensors and their files on the command line.
#include <string>
#include <vector>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Each test runs with the compiler, and with the interpreter.
class SparseCommand : public Workspace, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("a.mtx", "%%MatrixMarket matrix coordinate real general\n2 3 3\n2 1 4\n1 2 3\n1 2 -1\n");
    write("a.tns", "1 2 2\n2 1 4\n");
    write_array("a.npy", {2, 3}, {0, 2, 0, 4, 0, 0});
  }

  /// Writes the kernel that the next commands run: `B = A`, with these types.
  void copy(const std::string& from, const std::string& to) const {
    write("k.weft", "kernel k(A: " + from + ") -> (B: " + to + ") { B[i, j] = A[i, j] }");
  }

  std::string run(const std::string& arguments) const {
    return succeed("run k.weft " + arguments + " " + GetParam());
  }
};

TEST_P(SparseCommand, ReadsAnyFileAsAnyFormat) {
  for (const std::string format : {"", "as csc", "as coo index i64", "as bsr(2, 2)"}) {
    copy("f32[M, N] " + format, "f32[M, N]");
    for (const std::string file : {"a.mtx", "a.npy", "a.tns N=3"}) {
      EXPECT_EQ(run("A=" + file), "B: f32[2, 3] = [0, 2, 0, 4, 0, 0]\n") << format;
    }
  }
}

TEST_P(SparseCommand, WritesAnyFormatToAnyFile) {
  for (const std::string format : {"", "as csc"}) {
    copy("f64[M, N] as csr", "f64[M, N] " + format);
    for (const std::string file : {"b.mtx", "b.tns.gz", "b.npy"}) {
      run("A=a.mtx --out B=" + file);
      run("M=2 N=3 --out B=back.npy A=" + file);
      EXPECT_THAT(read_array("back.npy"), ElementsAre(0, 2, 0, 4, 0, 0)) << format << file;
    }
  }
}

TEST_P(SparseCommand, GivesTheFillToWhatAFileLeavesOut) {
  copy("i32[M, N] as csr fill 7", "i32[M, N] as dcsr fill 7");
  EXPECT_EQ(run("A=a.mtx"), "B: i32[2, 3] fill 7, 2 stored = {[0, 1]: 2, [1, 0]: 4}\n");
  copy("i32[M, N] fill 7", "i32[M, N]");
  EXPECT_EQ(run("A=a.mtx"), "B: i32[2, 3] = [7, 2, 7, 4, 7, 7]\n");
}

TEST_P(SparseCommand, FindsTheShapeOfATnsFile) {
  write("k.weft", R"(kernel k(A: i32[M, N] as coo, B: i32[M, N] as coo) -> (shape: i32[2]) {
                       shape[d] = if d == 0 then M else N
                     })");
  write("b.tns", "5 1 1\n");
  EXPECT_THAT(run("A=a.tns B=a.tns"), HasSubstr("= [2, 2]"));
  EXPECT_THAT(run("A=a.tns B=b.tns"), HasSubstr("= [5, 2]"));
  EXPECT_THAT(run("A=a.tns B=a.mtx"), HasSubstr("= [2, 3]"));
  EXPECT_THAT(run("A=a.tns B=b.tns N=9"), HasSubstr("= [5, 9]"));
}

TEST_P(SparseCommand, KeepsWhatCancels) {
  write("k.weft", R"(kernel k(A: i32[M, N] as csr) -> (B: i32[M, N] as csr) {
                       B[i, j] = A[i, j] * sum[r in 0..2](2 * r - 1)
                     })");
  EXPECT_EQ(run("A=a.mtx"), "B: i32[2, 3], 2 stored = {[0, 1]: 0, [1, 0]: 0}\n");
}

INSTANTIATE_TEST_SUITE_P(Both, SparseCommand, testing::Values("--generic", "--reference"),
                         [](const auto& mode) { return mode.param.substr(2); });

using SparseFiles = Workspace;

TEST_F(SparseFiles, KeepACancelledProductUnderEverySchedule) {
  write("k.weft", R"(kernel k(A: i32[N, N] as csr, B: i32[N, N] as csr, D: i32[N, N] as csr)
                         -> (C: i32[N, N] as csr) {
                       C[i, j] = sum[k](A[i, k] * B[k, j]) + D[i, j]
                     })");
  write("a.tns", "1 1 1\n1 2 1\n");
  write("b.tns", "1 1 1\n2 1 -1\n");
  write("d.tns", "2 2 5\n");
  for (const std::string flags : {"", " --no-auto"}) {
    EXPECT_EQ(succeed("run k.weft N=2 A=a.tns B=b.tns D=d.tns" + flags),
              "C: i32[2, 2], 2 stored = {[0, 0]: 0, [1, 1]: 5}\n");
  }
}

TEST_F(SparseFiles, MayHaveShapesThatNoMemoryHolds) {
  write("k.weft", R"(kernel k(A: f64[N, N] as dcsr) -> (B: f64[N, N] as dcsr) {
                       B[i, j] = A[i, j] * 2
                     })");
  write("far.tns", "1 1000000000 3\n");
  EXPECT_EQ(succeed("run k.weft A=far.tns"),
            "B: f64[1000000000, 1000000000], 1 stored = {[0, 999999999]: 6}\n");
  write("farther.tns", "5000000000 1 3\n");
  EXPECT_THAT(succeed("run k.weft A=farther.tns"), HasSubstr("{[4999999999, 0]: 6}"));
  EXPECT_THAT(weft("run k.weft A=far.tns --reference").errors, HasSubstr("visits every point"));
}

struct Mistake {
  const char* arguments;
  int status;
  const char* message;
};

const std::vector<Mistake> mistakes = {
    {"run k.weft", 2, "give it as A=FILE.mtx"},
    {"bench k.weft N=4", 2, "`A` is sparse, so it cannot be random"},
    {"run k.weft A=a.tns N=1", 1, "cannot read `A` from a.tns"},
    {"run k.weft A=half.tns", 1, "half.tns"},
    {"run k.weft A=cube.tns", 1, "cube.tns"},
    {"run k.weft A=far.tns", 1, "32"},
    {"run k.weft A=a.tns --out B=b.mtx", 1, "b.mtx: error: "},
};

TEST_F(SparseFiles, AreRefusedWithTheCause) {
  write("k.weft", R"(kernel k(A: i8[N, N] as dcsr index i32) -> (B: i8[N, N] as coo fill 1) {
                       B[i, j] = A[i, j] + 1
                     })");
  write("a.tns", "1 2 2\n");
  write("half.tns", "1 1 0.5\n");
  write("cube.tns", "1 1 1 1\n");
  write("far.tns", "5000000000 1 3\n");
  for (const auto& [arguments, status, message] : mistakes) {
    const Result result = weft(arguments);
    EXPECT_EQ(result.status, status) << "weft " << arguments;
    EXPECT_THAT(result.errors, HasSubstr(message)) << "weft " << arguments;
  }
  EXPECT_FALSE(exists("b.mtx"));
}

}  // namespace
}  // namespace weft::tools
