// Tuning, its database and the cache of code, as a user of the command meets them.
#include <fmt/core.h>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* in_use = "using this tuned schedule";

class Tune : public Workspace {
 protected:
  void SetUp() override {
    Workspace::SetUp();
    write("product.weft", R"(kernel product(a: f32[M, K], b: f32[K, N]) -> (c: f32[M, N]) {
      c[i, j] = sum[k](a[i, k] * b[k, j])
    })");
    write_array("a.npy", {2, 2}, {1, 2, 3, 4});
  }

  /// Waits for the first measurement, however slow the machine, and then sends `signal`.
  Result tune_until(const std::string& signal, const std::string& arguments) const {
    return shell(fmt::format(
        R"(: >progress; weft schedule {} --tune 200 2>progress & tuner=$!
           while kill -0 $tuner && ! grep -q 'a call' progress; do sleep 0.02; done 2>/dev/null
           kill -{} $tuner 2>/dev/null; wait $tuner; status=$?; cat progress >&2; exit $status)",
        arguments, signal));
  }

  std::string tune(const std::string& arguments) const {
    const Result result = tune_until("INT", arguments);
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  const std::string run = "run product.weft a=a.npy b=a.npy";
};

TEST_F(Tune, EndsByItselfWithAScheduleThatReplays) {
  const Result result = weft("schedule product.weft M=40 N=40 K=40 --tune 0.5 -o best.weft");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.errors, HasSubstr("/0.5 s: "));
  EXPECT_EQ(succeed(run + " --schedule best.weft --no-auto"), succeed(run));
}

TEST_F(Tune, GivesTheModelsPickIfNothingCanBeMeasuredInTime) {
  const std::string command = "schedule product.weft M=900 N=900 K=900";
  const Result result = weft(command + " --tune 0.001");
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.output, succeed(command));
}

TEST_F(Tune, KeepsTheBestOnCtrlC) {
  const Result result =
      tune_until("INT", "product.weft M=200 N=200 K=200 --tuning db -o best.weft");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.errors, HasSubstr("saved in db/product-"));
  ASSERT_THAT(files_in("db"), SizeIs(1));
  EXPECT_THAT(read(files_in("db")[0]), testing::EndsWith(read("best.weft")));
  EXPECT_EQ(succeed("schedule product.weft M=200 N=200 K=200 --tuning db"), read("best.weft"));
}

TEST_F(Tune, PrintsTheScheduleIfItCannotBeSaved) {
  write("file", "");
  const Result result = tune_until("TERM", "product.weft M=9 N=9 K=9 --tuning file -o file/best");
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("not saved"), HasSubstr("file/best: error")));
  EXPECT_THAT(result.output, HasSubstr("schedule product {"));
}

TEST_F(Tune, TakesEstimatesInoutAndSparseTensors) {
  write("step.weft", R"(kernel step(A: f32[N, N] as csr, inout x: f32[D]) -> (B: f32[N, N] as csr) {
    B[i, j] = A[i, j] * 2
    x[d] += 1
  })");
  EXPECT_THAT(tune("step.weft A=a.npy --estimate D=100"), HasSubstr("schedule step {"));
}

TEST_F(Tune, ServesTheSameRangeOfSizesAndThreads) {
  tune("product.weft M=2 N=2 K=2 --threads 1 --tuning db");
  const Result tuned = weft(run + " --threads 1 --tuning db");
  EXPECT_EQ(tuned.output, succeed(run));
  EXPECT_THAT(tuned.errors, HasSubstr(in_use));
  EXPECT_THAT(shell("WEFT_TUNING=db weft " + run + " --threads 1").errors, HasSubstr(in_use));
  EXPECT_THAT(shell("WEFT_TUNING=db weft " + run + " --threads 1 --tuning off").errors, IsEmpty());
  EXPECT_THAT(weft(run + " --threads 2 --tuning db").errors, HasSubstr("no tuned schedule fits"));
  EXPECT_THAT(weft("schedule product.weft M=3 N=2 K=2 --threads 1 --tuning db").errors,
              HasSubstr("no tuned schedule fits"));
}

TEST_F(Tune, GivesAKernelForAnySizeASpecializationForEachRange) {
  tune("product.weft --estimate M=2 --estimate N=2 --estimate K=2 --tuning db");
  EXPECT_THAT(succeed("schedule product.weft N=2 --tuning db"),
              HasSubstr("specialize(K >= 2 and K <= 2 and M >= 2 and M <= 2)"));
  EXPECT_EQ(succeed(run + " --generic --tuning db"), succeed(run));
  write_array("one.npy", {1, 1}, {3});
  EXPECT_THAT(succeed("run product.weft a=one.npy b=one.npy --generic --tuning db"),
              HasSubstr("9"));
}

TEST_F(Tune, ReachesABuildOnlyByName) {
  tune("product.weft M=2 N=2 K=2 --tuning db");
  const std::string compile = "weft compile product.weft M=2 N=2 K=2 -o out --emit loops";
  EXPECT_THAT(shell("WEFT_TUNING=db " + compile).errors, IsEmpty());
  EXPECT_THAT(shell(compile + " --tuning db").errors, HasSubstr(in_use));
}

TEST_F(Tune, RunsWithoutAnEntryThatIsDamagedOrLater) {
  tune("product.weft M=2 N=2 K=2 --tuning db");
  const std::string entry = files_in("db").at(0);
  const std::string later = "# weft tuning version 2\n";
  for (const auto& [contents, warning] :
       {std::pair(read(entry).substr(0, 150), "is damaged"), std::pair(later, "has version 2")}) {
    write(entry, contents);
    const Result result = weft(run + " --tuning db");
    EXPECT_EQ(result.output, succeed(run));
    EXPECT_THAT(result.errors, AllOf(HasSubstr(entry), HasSubstr(warning), Not(HasSubstr(in_use))));
  }
  tune("product.weft M=2 N=2 K=2 --tuning db");
  EXPECT_EQ(read(entry), later);
}

TEST_F(Tune, AndTheCacheHaveTheirPlacesInTheHomeFolder) {
  tune("product.weft M=2 N=2 K=2 --tuning db");
  const Result result = shell(fmt::format(
      R"(unset WEFT_CACHE WEFT_TUNING XDG_CACHE_HOME XDG_DATA_HOME; export HOME="$PWD"
         mkdir -p .local/share/weft; ln -s "$PWD/db" .local/share/weft/tuning; weft {})",
      run));
  EXPECT_THAT(result.errors, HasSubstr(in_use));
  EXPECT_THAT(files_in(".cache/weft/code"), SizeIs(1));
}

TEST_F(Tune, CachedCodeIsForTheSameSourceAndSizes) {
  const auto cached = [&](const std::string& arguments) {
    return shell("WEFT_CACHE=code weft " + arguments);
  };
  EXPECT_EQ(cached(run).output, succeed(run));
  EXPECT_EQ(cached(run).output, succeed(run));
  EXPECT_THAT(files_in("code"), SizeIs(1));

  write("gather.weft", "kernel gather(x: f32[N, N], at: i32) -> (y: f32) { y = x[at, 0] }");
  EXPECT_THAT(cached("run gather.weft x=a.npy at=0").output, HasSubstr("1"));
  EXPECT_THAT(cached("run gather.weft x=a.npy at=1").output, HasSubstr("3"));
  EXPECT_THAT(cached("run gather.weft x=a.npy at=5 --generic").errors, HasSubstr("gather.weft:1:"));
  write("gather.weft", "\n" + read("gather.weft"));
  EXPECT_THAT(cached("run gather.weft x=a.npy at=5 --generic").errors, HasSubstr("gather.weft:2:"));
}

}  // namespace
}  // namespace weft::tools
