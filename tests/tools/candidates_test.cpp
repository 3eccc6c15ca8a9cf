// What keeps a faulty candidate from winning, or from ending the tuner.
#include <gmock/gmock.h>
#include <weft/view.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <csignal>
#include <memory>

#include "frontend/check/check.h"
#include "frontend/parse/parse.h"
#include "runtime/team.h"
#include "tools/child_process.h"
#include "tools/random_inputs.h"
#include "tools/result_check.h"

namespace weft::tools {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

ir::Program program() {
  const auto file = std::make_shared<ir::SourceFile>(ir::SourceFile{"k.weft", R"(
    kernel k(x: f32[8], inout total: f32[8]) -> (y: f32[8], rank: i32[8]) {
      y[i] = x[i] + 100
      rank[i] = i32(i)
      total[i] += 1
    })"});
  return frontend::check(frontend::parse(file).kernels.front());
}

class Results : public testing::Test {
 protected:
  void SetUp() override {
    check.verify([&] { call.interpret(); });
  }

  template <class T>
  std::span<T> elements(const std::string& name) {
    return call.array(*std::ranges::find(call.generic().parameters, name, &ir::Symbol::name))
        .elements<T>();
  }

  /// Checks a candidate that is right, but for what `spoil` does.
  std::function<void()> candidate(const std::function<void()>& spoil) {
    return [this, spoil] {
      check.verify([&] {
        call.interpret();
        spoil();
      });
    };
  }

  const ir::Program kernel = program();
  Call call{kernel, completed_at_random(kernel, {})};
  ResultCheck check{call};
};

TEST_F(Results, MayDifferByRoundingAndStartFromTheSameInout) {
  EXPECT_NO_THROW(candidate([&] { elements<float>("y")[3] += 1e-4F; })());
  EXPECT_NO_THROW(candidate([] {})());
}

TEST_F(Results, AreRefusedForOneWrongElement) {
  EXPECT_THAT(candidate([&] { elements<float>("y")[3] += 1; }),
              ThrowsMessage<Error>(HasSubstr("element 3 of `y` is")));
  EXPECT_THAT(candidate([&] { elements<float>("y")[7] = NAN; }),
              ThrowsMessage<Error>(HasSubstr("element 7 of `y` is nan")));
  EXPECT_THAT(candidate([&] { ++elements<int32_t>("rank")[5]; }),
              ThrowsMessage<Error>(HasSubstr("`rank` is 6, where the model's pick gives 5")));
  EXPECT_THAT(candidate([&] { elements<float>("total")[0] += 1; }),
              ThrowsMessage<Error>(HasSubstr("element 0 of `total` is")));
}

TEST_F(Results, AreNotThoseThatAnEarlierCandidateLeft) {
  EXPECT_THAT([&] { check.verify([] {}); }, ThrowsMessage<Error>(HasSubstr("model's pick gives")));
}

TEST(ChildProcess, GivesAResultOfAnyLengthAndChangesNothingHere) {
  std::string text(1 << 20, '\0');
  EXPECT_EQ(in_child_process([&] { return text += "e"; }), std::string(1 << 20, '\0') + "e");
  EXPECT_EQ(text.size(), 1 << 20);
}

TEST(ChildProcess, TurnsEveryOtherEndIntoAnError) {
  const auto ending = [](void (*end)()) {
    return [end] {
      in_child_process([&] {
        end();
        return "";
      });
    };
  };
  const auto crash = [] {
    std::signal(SIGSEGV, SIG_DFL);  // A sanitizer would catch it.
    std::raise(SIGSEGV);
  };
  EXPECT_THAT(ending(crash), ThrowsMessage<Error>(HasSubstr("it crashed: Segmentation fault")));
  EXPECT_THAT(ending([] { _exit(0); }), ThrowsMessage<Error>(HasSubstr("ended its process")));
  EXPECT_THAT(ending([] { throw Error("refused"); }), ThrowsMessage<Error>(HasSubstr("refused")));
}

TEST(ChildProcess, HasAsManyThreadsAsItsParent) {
  const auto count_members = [] {
    std::atomic<int> members = 0;
    runtime::run_members(
        runtime::available_threads(),
        [](void* count, int /*thread*/) { ++*static_cast<std::atomic<int>*>(count); }, &members);
    return std::to_string(members);
  };
  const std::string here = count_members();
  EXPECT_EQ(in_child_process(count_members), here);
}

}  // namespace
}  // namespace weft::tools
