// The tuner on made-up kernels, with a made-up clock.
#include "autosched/tune/tuner.h"

#include <gmock/gmock.h>

#include <random>
#include <stdexcept>

namespace weft::autosched {
namespace {

using testing::ElementsAre;

/// A schedule is a digit for each decision: the rank that it took.
class Tuning : public testing::Test {
 protected:
  Standing run(double budget = 60) {
    const Subject subject{[this](const auto& overrides) { return propose(overrides); },
                          [this](const auto& schedule) { return compile(schedule); },
                          [this] { return shares; }, [&] { return budget - now; }, earlier};
    return tune(subject,
                {[](const Standing&) {},
                 [this](const Standing& best, const auto&) { saved.push_back(best.schedule); },
                 [](const auto&, const auto&) {}});
  }

  std::vector<Choices::Decision> decisions = {{"a/tile", 6}, {"a/order", 3}, {"b/tile", 6}};
  std::function<double(const std::string&)> milliseconds = [](const auto&) { return 1; };
  std::function<void(std::string&)> rewrite = [](std::string&) {};
  TimeShares shares;
  std::optional<std::string> earlier;
  double noise = 0;
  double now = 0;
  std::vector<std::string> compiled;
  std::vector<std::string> saved;

 private:
  Proposal propose(const Choices::Overrides& overrides) {
    Choices choices(overrides);
    std::string schedule;
    for (const auto& [key, options] : decisions) {
      schedule += std::to_string(choices.pick(key, options));
    }
    rewrite(schedule);
    now += 0.001;
    return {schedule, schedule, choices.decisions()};
  }

  Measure compile(const std::string& schedule) {
    compiled.push_back(schedule);
    now += 0.1;
    return [this, seconds = milliseconds(schedule) / 1000] {
      now += seconds;
      return seconds * (1 + std::uniform_real_distribution<double>(0, noise)(random_));
    };
  }

  std::mt19937 random_;
};

TEST_F(Tuning, AddsUpWinsInSeveralDecisions) {
  milliseconds = [](const std::string& s) {
    return 10 - (s[0] == '4' ? 2 : 0) - (s[1] == '1' ? 1 : 0) - (s[2] == '2' ? 2 : 0);
  };
  noise = 0.02;
  const Standing best = run(5);
  EXPECT_EQ(best.schedule, "412");
  EXPECT_NEAR(best.speedup, 2, 0.05);
  EXPECT_EQ(saved.front(), "000");
  EXPECT_EQ(saved.back(), "412");
}

TEST_F(Tuning, AddsUpGainsThatAreTooSmallAlone) {
  milliseconds = [](const std::string& s) { return 1 - 0.012 * std::ranges::count(s, '1'); };
  EXPECT_EQ(std::ranges::count(run(1.5).schedule, '0'), 1);
}

TEST_F(Tuning, FindsAPairThatWinsOnlyTogether) {
  milliseconds = [](const std::string& s) { return s == "000" ? 1 : (s == "101" ? 0.5 : 1.05); };
  EXPECT_EQ(run().schedule, "101");
}

TEST_F(Tuning, IsNotFooledByNoise) {
  milliseconds = [](const std::string& s) { return s == "000" ? 1 : 1.02; };
  noise = 0.4;
  const Standing best = run();
  EXPECT_GT(best.measured, 40);
  EXPECT_THAT(saved, ElementsAre("000"));
}

TEST_F(Tuning, SurvivesCandidatesThatAreRefused) {
  milliseconds = [](const std::string& s) {
    return s[0] != '0' ? throw std::runtime_error("wrong result") : (s[2] == '3' ? 1 : 2);
  };
  rewrite = [](std::string& s) { s = s[1] == '1' ? throw std::logic_error("illegal") : s; };
  const Standing best = run();
  EXPECT_EQ(best.schedule, "003");
  EXPECT_GE(best.refused, 6);
}

TEST_F(Tuning, CompilesEachScheduleOnceAndEndsWhenNoneIsLeft) {
  rewrite = [](std::string& s) { s = s.substr(0, 1) + "\n  # because of " + s; };
  EXPECT_EQ(run().measured, 5);
  EXPECT_EQ(compiled.size(), 6);
  EXPECT_LT(now, 5);
}

TEST_F(Tuning, KeepsToItsTimeAndStartsWhereTheTimeGoes) {
  shares = {{"a", 0.01}, {"b", 0.99}};
  run(0.6);
  EXPECT_LE(now, 0.6);
  EXPECT_THAT(compiled, ElementsAre("000", "001", "002", "003", "004"));
}

TEST_F(Tuning, KeepsAnEarlierWinnerUnlessItIsBeaten) {
  earlier = "old";
  milliseconds = [](const std::string& s) { return s == "old" ? 1 : (s == "100" ? 2 : 3); };
  EXPECT_EQ(run().schedule, "old");
  EXPECT_THAT(saved, ElementsAre("old"));
}

TEST_F(Tuning, ReplacesAnEarlierWinnerThatIsNowSlower) {
  earlier = "old";
  milliseconds = [](const std::string& s) { return s == "old" ? 2 : 1; };
  EXPECT_EQ(run().schedule, "000");
  EXPECT_THAT(saved, ElementsAre("000"));
}

TEST_F(Tuning, LeavesAnEarlierWinnerThatItHasNoTimeToMeasure) {
  earlier = "old";
  EXPECT_EQ(run(0.15).schedule, "000");
  EXPECT_THAT(saved, testing::IsEmpty());
}

}  // namespace
}  // namespace weft::autosched
