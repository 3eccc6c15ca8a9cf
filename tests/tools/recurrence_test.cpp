// What a user sees when the data or the sizes of a recurrence are wrong.
#include <string>

#include "tests/tools/workspace.h"

namespace weft::tools {
namespace {

using testing::HasSubstr;

class RecurrenceErrors : public Workspace {
 protected:
  std::string error_of(const std::string& kernel, const std::string& arguments) const {
    write("k.weft", "kernel k" + kernel);
    const Result result = weft("run k.weft " + arguments);
    EXPECT_EQ(result.status, 1);
    return result.errors;
  }
};

TEST_F(RecurrenceErrors, NameTheUsersTensorForACycleInTheData) {
  write_array("up.npy", {4}, {2, -1, 3, 2});
  EXPECT_THAT(error_of("(up: i32[N]) -> (y: i32) { let depth: i32[N]  y = depth[0]\n"
                       "depth[n] = if up[n] < 0 then 0 else depth[up[n]] + 1 }",
                       "up=up.npy"),
              HasSubstr("k.weft:2:37: error: `depth` depends on itself"));
}

TEST_F(RecurrenceErrors, ShowAStateThatLeavesItsTable) {
  write_array("next.npy", {2}, {1, 5});
  const std::string kernel =
      "(next: i32[S], steps: i64) -> (y: i32) { let s: i32[9]  y = s[steps]\n"
      "s[t] = if t == 0 then 0 else next[s[t - 1]] }";
  EXPECT_THAT(error_of(kernel, "next=next.npy steps=3 --generic"),
              testing::AllOf(HasSubstr("k.weft:2:30: error: subscript 0 of `next[s[t - 1]]`"),
                             HasSubstr("it is 5, and the extent is 2")));
  // The steps that go wrong are computed, but not needed.
  EXPECT_EQ(succeed("run k.weft next=next.npy steps=2 --generic"), "y: i32 = 5\n");
}

TEST_F(RecurrenceErrors, RefuseALagOfZeroOnEntry) {
  write_array("x.npy", {3}, {1, 2, 3});
  EXPECT_THAT(error_of("(x: f32[N], lag: i64) -> (y: f32[N]) {"
                       "y[i] = x[i] + (if i < lag then 0 else y[i - lag]) }",
                       "x=x.npy lag=0 --generic"),
              HasSubstr("an element of `y` depends on itself when N = 3, lag = 0"));
}

}  // namespace
}  // namespace weft::tools
