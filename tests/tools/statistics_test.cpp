// Statistics on the command line: measured, saved, read back, and explained.
#include <fmt/core.h>

#include <string>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class StatisticsCommand : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("gcn.weft", R"(
      kernel gcn(A: f32[N, N] as csr, x: f32[N, F], const w: f32[F, G]) -> (y: f32[N, G]) {
        y[i, g] = max(sum[j, f](A[i, j] * x[j, f] * w[f, g]), 0)
      })");
    write_ring("ring.mtx", 1000, 1000, 20);
  }

  /// The first `rows` rows each have their next `degree` columns.
  void write_ring(const std::string& name, int extent, int rows, int degree) const {
    std::string text = fmt::format(
        "%%MatrixMarket matrix coordinate pattern general\n{0} {0} {1}\n", extent, rows * degree);
    for (int entry = 0; entry < rows * degree; ++entry) {
      text += fmt::format("{} {}\n", entry / degree + 1,
                          (entry / degree + entry % degree) % extent + 1);
    }
    write(name, text);
  }
};

TEST_F(StatisticsCommand, PlansForTheData) {
  write_ring("few.mtx", 100000, 5, 2);
  EXPECT_THAT(succeed("schedule gcn.weft A=ring.mtx F=128 G=32"), HasSubstr("factor(y_f, f)"));
  EXPECT_THAT(succeed("schedule gcn.weft A=few.mtx F=128 G=32"), Not(HasSubstr("factor(y_f, f)")));
}

TEST_F(StatisticsCommand, SavesWhatGivesTheSamePlan) {
  succeed("statistics ring.mtx -o ring.statistics");
  EXPECT_THAT(read("ring.statistics"),
              testing::StartsWith("weft statistics 1\nshape 1000 1000\nentries 20000\n"
                                  "slices 1000 1000\ndegrees 20 20\nskews 1.000 1.000\n"));
  EXPECT_EQ(succeed("schedule gcn.weft --estimate A=ring.statistics"),
            succeed("schedule gcn.weft --estimate A=ring.mtx"));
  EXPECT_EQ(weft("statistics ring.mtx -o ring.mtx").status, 2);
}

TEST_F(StatisticsCommand, PointsAtAMistakeInAFile) {
  const std::string start = "weft statistics 1\nshape 5 5\nentries 3\n";
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, const char*>>{
           {"", "s:1:1: error: expected `weft statistics 1`"},
           {"weft statistics 2\n", "s:1:17: error: this Weft reads version 1"},
           {"weft statistics 1\nshape 5 5", "s:2:9: error: expected a line of `entries`"},
           {"weft statistics 1\nshape 5\nentries 3", "is about a tensor of rank 1"},
           {start + "degrees 1 nan", "s:4:11: error: expected a number"},
           {start + "degrees 1", "s:4:1: error: `degrees` takes a number for each"},
           {start + "slices 1 1\nslices 2 2", "s:5:1: error: `slices` is given twice"}}) {
    write("s", text);
    const Result result = weft("schedule gcn.weft --estimate A=s");
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, HasSubstr(message));
  }
}

TEST_F(StatisticsCommand, ExplainsEntriesAndLosers) {
  write("k.weft", R"(kernel k(A: f32[N, N] as csr) -> (C: f32[N, N] as csr) {
    C[i, l] = sum[j, k](A[i, j] * A[j, k] * A[k, l]) })");
  EXPECT_THAT(succeed("explain k.weft A=ring.mtx"),
              AllOf(ContainsRegex("\nC_[jk] +[0-9]+ +400000 +39000\n"),
                    ContainsRegex("\nC +[0-9]+ +[0-9]+ +58000\n"),
                    ContainsRegex("\nlost .*\\(as written\\)")));
  EXPECT_THAT(succeed("explain k.weft"), HasSubstr("The entries are not counted"));
}

TEST_F(StatisticsCommand, SaysWhichStepHasNoMemory) {
  write("k.weft",
        R"(kernel k(x: f32[N]) -> (y: f32) { y = sum[i, j, k](x[i] * x[j] * x[k] * f32(i + j > k)) }
    schedule k { y.factor(t, k) t.compute_root() })");
  const Result result = weft("bench k.weft N=10000000");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("out of memory"), HasSubstr("`t`")));
}

}  // namespace
}  // namespace weft::tools
