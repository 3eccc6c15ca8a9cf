#include <fmt/core.h>

#include <string>
#include <vector>

#include "tests/sanitizer.h"
#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Command : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("scale.weft", "kernel scale(x: f32[N], by: f32 = 2) -> (y: f32[N]) { y[i] = x[i] * by }");
    write("gather.weft",
          "kernel gather(x: f32[N], at: u8[P]) -> (y: f32[P]) {\n  y[p] = x[at[p]]\n}");
    write("two.weft", "kernel one() -> (y: i32) { y = 1 }  kernel two() -> (y: i32) { y = 2 }");
    write("rows.weft", R"(kernel rows(x: f32[N, D]) -> (y: f32[N, D]) {
                            twice[n, d] = 2 * x[n, d]
                            y[n, d] = twice[n, d] + twice[n, D - 1 - d] })");
    write_array("x.npy", {3}, {1, 2, 3});
    write_array("far.npy", {2}, {0, 3});
  }
};

const std::vector<std::string> modes = {"", "--generic", "--reference"};

TEST_F(Command, RunsWithDefaultsLiteralsAndFiles) {
  write_array("by.npy", {}, {-1});
  for (const std::string& mode : modes) {
    EXPECT_EQ(succeed("run scale.weft x=x.npy " + mode), "y: f32[3] = [2, 4, 6]\n");
    EXPECT_EQ(succeed("run scale.weft --out y=y.npy x=x.npy by=5e-1 N=3 --threads 2 " + mode), "");
    EXPECT_THAT(read_array("y.npy"), ElementsAre(0.5, 1, 1.5));
    EXPECT_EQ(succeed("run scale.weft x=x.npy by=by.npy " + mode), "y: f32[3] = [-1, -2, -3]\n");
  }
}

TEST_F(Command, TakesEveryFormOfLiteral) {
  write("echo.weft", R"(kernel echo(a: u64, b: i64, c: bool, d: f16, e: f64, f: u8)
      -> (p: u64, q: i64, r: bool, s: f16, t: f64, u: u8) { p = a  q = b  r = c  s = d  t = e  u = f })");
  for (const std::string& mode : modes) {
    EXPECT_EQ(succeed("run echo.weft a=0xffffffffffffffff b=-9223372036854775808 c=true d=-inf "
                      "e=nan f=1E+2 " +
                      mode),
              "p: u64 = 18446744073709551615\nq: i64 = -9223372036854775808\nr: bool = true\n"
              "s: f16 = -inf\nt: f64 = nan\nu: u8 = 100\n");
  }
}

TEST_F(Command, SummarisesALargeOutput) {
  write("count.weft", "kernel count(n: i32) -> (y: i32[n]) { y[i] = i }");
  EXPECT_EQ(succeed("run count.weft n=101"), "y: i32[101], min 0, max 100, mean 50\n");
  EXPECT_EQ(succeed("run count.weft n=0"), "y: i32[0] = []\n");
}

TEST_F(Command, WritesAnInOutTensorElsewhere) {
  write("bump.weft", "kernel bump(inout w: bf16[N]) -> () { w[i] += 1 }");
  succeed("run bump.weft w=x.npy --out w=w.npy");
  EXPECT_THAT(read_array("w.npy"), ElementsAre(2, 3, 4));
  EXPECT_THAT(read("w.npy"), HasSubstr("<f4"));
  EXPECT_THAT(read_array("x.npy"), ElementsAre(1, 2, 3));
}

TEST_F(Command, PicksAKernel) {
  EXPECT_EQ(succeed("run two.weft --kernel two"), "y: i32 = 2\n");
  EXPECT_EQ(succeed("check two.weft"), "");
}

TEST_F(Command, LeavesFilesAloneWhenItFails) {
  write("y.npy", "precious");
  for (const std::string& mode : modes) {
    const Result result = weft("run gather.weft x=x.npy at=far.npy --out y=y.npy " + mode);
    EXPECT_EQ(result.status, 1);
    EXPECT_THAT(result.errors, AllOf(HasSubstr("gather.weft:2:10: error: "), HasSubstr(" 3")));
    EXPECT_EQ(read("y.npy"), "precious");
  }
  write("bad.weft", "schedule scale { y.split(nothing, a, b, 4) }");
  write("scale.h", "precious");
  EXPECT_EQ(weft("compile scale.weft --schedule bad.weft -o .").status, 1);
  EXPECT_EQ(read("scale.h"), "precious");
}

TEST_F(Command, CompilesToTheFilesAskedFor) {
  succeed("compile scale.weft -o new/folder");
  EXPECT_THAT(read("new/folder/scale.h"), HasSubstr("int scale("));
  EXPECT_THAT(read("new/folder/scale.o"), testing::StartsWith("\177ELF"));
  EXPECT_FALSE(exists("new/folder/scale.s"));

  succeed("compile --emit asm,llvm,loops,weft scale.weft N=64 -o arm --target aarch64");
  EXPECT_THAT(read("arm/scale.s"), HasSubstr(".4s"));
  EXPECT_THAT(read("arm/scale.ll"), HasSubstr("aarch64"));
  EXPECT_THAT(read("arm/scale.loops"), HasSubstr("64"));
  EXPECT_EQ(succeed("run arm/scale.weft x=x.npy"), "y: f32[3] = [2, 4, 6]\n");
  EXPECT_FALSE(exists("arm/scale.o"));
}

TEST_F(Command, PrintsAScheduleThatGivesTheSameCode) {
  succeed("schedule rows.weft --estimate N=100 --estimate D=800 -o whole.weft");
  EXPECT_THAT(read("whole.weft"), AllOf(HasSubstr("schedule rows {"), HasSubstr("vectorize")));
  succeed("compile rows.weft --estimate N=100 --estimate D=800 --emit asm -o automatic");
  succeed("compile rows.weft --schedule whole.weft --no-auto --emit asm -o written");
  EXPECT_EQ(read("automatic/rows.s"), read("written/rows.s"));
  EXPECT_THAT(succeed("schedule rows.weft --no-auto"), Not(HasSubstr("vectorize")));
}

TEST_F(Command, ExplainsLoopsAndAllocations) {
  write("by_row.weft", "schedule rows { y.parallel(n)  twice.compute_at(y, n) }");
  EXPECT_THAT(succeed("explain rows.weft --schedule by_row.weft D=10"),
              AllOf(HasSubstr("compute_at(y, n)"), HasSubstr("# Loops\n"),
                    ContainsRegex("twice: f32.*10.*, 40 bytes, stack, per thread")));
  EXPECT_THAT(succeed("explain rows.weft --no-auto"),
              ContainsRegex("twice: f32.*, scratch, shared"));
  EXPECT_THAT(succeed("explain scale.weft"), HasSubstr("# Allocations\nnone"));
  EXPECT_THAT(weft("check scale.weft --trace").errors, HasSubstr("for "));
}

TEST_F(Command, BenchesWithRandomDataForWhatIsNotGiven) {
  const std::string number = ": [0-9.e-]+";
  EXPECT_THAT(succeed("bench gather.weft N=4 at=far.npy --json"),
              testing::MatchesRegex(fmt::format(
                  R"(\{{"median_seconds"{0}, "prepare_seconds"{0}, "schedule_seconds"{0}, )"
                  R"("compile_seconds"{0}\}}.)",
                  number)));
  write("dot.weft",
        "kernel dot(a: f32[2 * N], b: f32[N + 1]) -> (y: f32) { y = sum[k in 0..N](a[k] * b[k]) }");
  EXPECT_THAT(succeed("bench dot.weft b=x.npy"), HasSubstr(" a call"));
}

struct Mistake {
  const char* arguments;
  int status;
  const char* message;
};

const std::vector<Mistake> mistakes = {
    {"", 2, "no command is given"},
    {"frobnicate scale.weft", 2, "the commands are check, run"},
    {"run", 2, "FILE is required"},
    {"run scale.weft --fast", 2, "--fast"},
    {"run scale.weft x.npy", 2, "`x.npy` is not of the form NAME=VALUE"},
    {"run scale.weft x=x.npy x=x.npy", 2, "`x` is given twice"},
    {"run scale.weft", 2, "the input `x` has no data"},
    {"run scale.weft z=1", 2, "`scale` has no input or size `z`"},
    {"run scale.weft x=x.npy --out z=z.npy", 2, "`scale` has no output `z`"},
    {"run scale.weft x=x.npy --out y=y.txt", 2, "end its name with .npy, .mtx"},
    {"run scale.weft x=x.npy --threads 0", 2, "--threads"},
    {"run scale.weft x=x.npy --target z80", 2, "there is no target `z80`"},
    {"run two.weft", 2, "several kernels: `one`, `two`"},
    {"run two.weft --kernel three", 2, "has no kernel `three`"},
    {"run huge.weft", 2, "the scalar `n` has no value"},
    {"compile scale.weft", 2, "-o is required"},
    {"compile scale.weft -o out --emit wasm", 2, "cannot emit `wasm`"},
    {"compile scale.weft -o . --emit weft", 2, "would replace the source file"},
    {"compile scale.weft -o out --target cuda:sm_70", 2, "from sm_80 on"},
    {"compile scale.weft -o out --target cuda,x86-64-v3", 2, "cannot be one of several targets"},
    {"compile scale.weft -o out --emit cuda", 2, "needs a GPU target"},
    {"bench scale.weft --target cuda-sim --profile", 2, "--profile is for CPU targets"},
    {"compile scale.weft -o out --estimate x=3", 2, "`x` cannot have an estimate"},
    {"schedule scale.weft --tune 5", 2, "has no value"},
    {"schedule scale.weft --tune 0", 2, "--tune takes a number of seconds above 0"},
    {"schedule scale.weft --tune nan", 2, "--tune takes a number of seconds above 0"},
    {"schedule scale.weft --tune 5 --no-auto", 2, "--no-auto leaves nothing to tune"},
    {"explain scale.weft --html scale.weft", 2, "would replace the source file"},
    {"explain scale.weft --profile", 2, "only with --html"},
    {"bench scale.weft", 2, "the size `N` has no value"},
    {"bench gather.weft N=4 P=4", 2, "`at` is used as an index"},
    {"check missing.weft", 1, "missing.weft: error: cannot read the file: No such file"},
    {"check .", 1, "Is a directory"},
    {"check /dev/zero", 1, "at most 64 MiB"},
    {"check stray.weft", 1, "stray.weft:1:1: error: the file has no kernel"},
    {"check scale.weft --schedule stray.weft", 1, "1:10: error: there is no kernel `scael`"},
    {"check scale.weft --schedule two.weft", 1, "has no schedule for `scale`"},
    {"check past.weft", 1, "past.weft:1:42: error: "},
    {"run past.weft x=x.npy --reference", 1, "past.weft:1:42: error: "},
    {"run scale.weft x=missing.npy", 1, "missing.npy: error: "},
    {"run scale.weft x=two.weft", 1, "two.weft: error: "},
    {"run scale.weft x=x.mtx", 1, "x.mtx: error: "},
    {"run scale.weft x=x.npy by=x.npy", 1, "`by` is declared with rank 0"},
    {"run scale.weft x=x.npy by=1e39", 1, "`by` has type f32, which cannot hold `1e39`"},
    {"run scale.weft x=x.npy by=two", 1, "cannot hold `two`"},
    {"run scale.weft x=x.npy N=4", 1, "`N` is given as 4, but dimension 0 of `x` makes it 3"},
    {"run scale.weft x=x.npy --out y=missing/y.npy", 1, "missing/y.npy: error: "},
    {"run scale.weft x=x.npy >/dev/full", 1, "cannot write to standard output"},
    {"run gather.weft x=x.npy at=half.npy", 1, "cannot read `at` from half.npy"},
    {"run huge.weft n=2147483648", 1, "`n` has type i32, which cannot hold `2147483648`"},
    {"run huge.weft n=-1", 1, "which is negative"},
    {"run huge.weft n=2000000000", 1, "too large for any memory"},
    {"compile scale.weft N=-1 -o out", 1, "the size `N` cannot be `-1`"},
    {"compile scale.weft -o x.npy", 1, "cannot make the folder"},
};

TEST_F(Command, ReportsMistakes) {
  write("stray.weft", "schedule scael { y.parallel(i) }");
  write("past.weft", "kernel past(x: f32[N]) -> (y: f32) { y = x[N] }");
  write("huge.weft", "kernel huge(n: i32) -> (y: f64[n, n]) { y[i, j] = 0 }");
  write_array("half.npy", {1}, {0.5});
  for (const auto& [arguments, status, message] : mistakes) {
    const Result result = weft(arguments);
    EXPECT_EQ(result.status, status) << "weft " << arguments;
    EXPECT_THAT(result.errors, HasSubstr(message)) << "weft " << arguments;
  }
  EXPECT_FALSE(exists("out"));
}

TEST_F(Command, NamesAnOutputThatFitsInNoMemory) {
  if (test::has_address_sanitizer) {
    GTEST_SKIP() << "AddressSanitizer ends the process where `new` would throw";
  }
  write("huge.weft", "kernel huge(n: i32) -> (y: f64[n, n]) { y[i, j] = 0 }");
  const Result result = weft("run huge.weft n=8000000");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, HasSubstr("out of memory: `y` has shape [8000000, 8000000]"));
}

TEST_F(Command, AnswersHelpAndVersion) {
  EXPECT_THAT(succeed("--version"), testing::StartsWith("weft 0."));
  EXPECT_THAT(succeed("run --help"), HasSubstr("--reference"));
}

}  // namespace
}  // namespace weft::tools
