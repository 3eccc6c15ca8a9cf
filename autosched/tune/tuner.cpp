#include "autosched/tune/tuner.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <memory>
#include <set>
#include <sstream>
#include <utility>

namespace weft::autosched {
namespace {

/// A winner takes at most this much of its rival's time.
constexpr double winning_ratio = 0.98;
constexpr size_t screening_rounds = 5;
constexpr size_t confirming_rounds = 21;
/// For a kernel so slow that there is no time for more. Chance wins all of them once in 32.
constexpr size_t least_confirming_rounds = 5;
constexpr double confirming_seconds = 1;
/// After this many repeats in a row, the mixes that are left are not worth finding.
constexpr int most_repeats = 50;

struct Candidate {
  std::string schedule;
  Measure measure;
};

/// Two candidates, measured in turns so that both meet the same noise.
class Race {
 public:
  Race(const Candidate& challenger, const Candidate& rival)
      : challenger_(challenger), rival_(rival) {}

  void run_round() {
    const bool leads = rounds() % 2 == 0;
    const double first = (leads ? challenger_ : rival_).measure();
    const double second = (leads ? rival_ : challenger_).measure();
    seconds_.push_back(leads ? first : second);
    ratios_.push_back(leads ? first / second : second / first);
  }

  size_t rounds() const { return ratios_.size(); }
  size_t losses() const {
    return std::ranges::count_if(ratios_, [](double ratio) { return !(ratio < 1); });
  }
  /// The challenger's time over the rival's.
  double ratio() const { return median(ratios_); }
  double best_ratio() const { return std::ranges::min(ratios_); }
  double seconds() const { return median(seconds_); }

 private:
  static double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
  }

  const Candidate& challenger_;
  const Candidate& rival_;
  std::vector<double> ratios_;
  std::vector<double> seconds_;
};

/// Two schedules that differ only in their reasons are the same.
std::string without_comments(const std::string& schedule) {
  std::string directives;
  std::istringstream lines(schedule);
  for (std::string line; std::getline(lines >> std::ws, line);) {
    directives += line.substr(0, line.find('#'));
  }
  return directives;
}

std::string describe(const Choices::Overrides& overrides) {
  std::string text;
  for (const auto& [key, rank] : overrides) {
    text += fmt::format("{}option {} for {}", text.empty() ? "" : ", ", rank + 1, key);
  }
  return text;
}

class Tuner {
 public:
  Tuner(const Subject& subject, const Observer& observer)
      : subject_(subject), observer_(observer) {}

  Standing run() {
    const Proposal pick = subject_.propose({});
    standing_.schedule = pick.schedule;
    const double start = subject_.seconds_left();
    is_new(pick.in_effect);
    model_ = leader_ = best_ = compile(pick.schedule);
    standing_.seconds = model_->measure();
    step_seconds_ = start - subject_.seconds_left();
    if (!keeps_earlier()) {
      observer_.improved(standing_, "");
    }
    observer_.progress(standing_);
    if (pick.decisions.empty() || !has_time()) {
      return standing_;
    }
    Search search(pick.decisions, spans_stages(pick) ? subject_.profile() : TimeShares());
    for (int repeats = 0; repeats < most_repeats && has_time();) {
      repeats = try_next(search) || !search.has_tried_each() ? 0 : repeats + 1;
      observer_.progress(standing_);
    }
    return standing_;
  }

 private:
  using Shared = std::shared_ptr<const Candidate>;

  static bool spans_stages(const Proposal& proposal) {
    std::set<std::string> stages;
    for (const Choices::Decision& decision : proposal.decisions) {
      stages.insert(decision.key.substr(0, decision.key.find('/')));
    }
    return stages.size() > 1;
  }

  bool has_time() const { return subject_.seconds_left() > step_seconds_; }
  bool is_new(const std::string& schedule) {
    return seen_.insert(without_comments(schedule)).second;
  }
  Shared compile(const std::string& schedule) const {
    return std::make_shared<const Candidate>(Candidate{schedule, subject_.compile(schedule)});
  }

  void refuse(const std::string& change, const std::exception& error) {
    ++standing_.refused;
    observer_.refused(change, error.what());
  }

  /// Whether the earlier winner is to stay on record. One failure to confirm it is not enough to
  /// throw away the time that found it: it has to be slower.
  bool keeps_earlier() {
    if (!subject_.earlier) {
      return false;
    }
    if (!has_time() || without_comments(*subject_.earlier) == without_comments(model_->schedule)) {
      return true;
    }
    const std::string change = "the earlier winner";
    try {
      const Shared earlier = compile(*subject_.earlier);
      ++standing_.measured;
      return offer(earlier, change, std::nullopt) || !confirm(*model_, *earlier);
    } catch (const std::exception& error) {
      refuse(change, error);
      return false;
    }
  }

  /// Whether it was one that had not been seen.
  bool try_next(Search& search) {
    const Choices::Overrides overrides = search.next();
    const double start = subject_.seconds_left();
    Proposal proposal;
    Shared candidate;
    std::optional<double> ratio;
    try {
      if (proposed_.insert(overrides).second) {
        proposal = subject_.propose(overrides);
        candidate = is_new(proposal.in_effect) ? compile(proposal.schedule) : nullptr;
      }
      ratio = candidate ? std::optional(screen(*candidate)) : std::nullopt;
    } catch (const std::exception& error) {
      refuse(describe(overrides), error);
    }
    search.record(ratio);
    if (!ratio) {
      return false;
    }
    ++standing_.measured;
    step_seconds_ += (start - subject_.seconds_left() - step_seconds_) / 4;
    if (*ratio < winning_ratio) {
      const std::optional<Race> race = confirm(*candidate, *leader_);
      if (race) {
        offer(candidate, describe(overrides), race);
        leader_ = candidate;
        search.adopt(std::move(proposal.decisions));
      }
    }
    return true;
  }

  /// A quick look, which gives up on a candidate as soon as it is clearly behind.
  double screen(const Candidate& candidate) const {
    Race race(candidate, *leader_);
    const auto is_behind = [&] { return race.best_ratio() > (race.rounds() == 1 ? 1.5 : 1.05); };
    do {
      race.run_round();
    } while (race.rounds() < screening_rounds && !is_behind() && subject_.seconds_left() > 0);
    return race.ratio();
  }

  /// The race, if `challenger` is faster by the margin and in four rounds of five. Its samples are
  /// new, since those that singled out the challenger were likely to be lucky ones.
  std::optional<Race> confirm(const Candidate& challenger, const Candidate& rival) const {
    Race race(challenger, rival);
    const double start = subject_.seconds_left();
    const auto wants_more = [&] {
      const double left = subject_.seconds_left();
      return left > 0 &&
             (race.rounds() < least_confirming_rounds || start - left < confirming_seconds);
    };
    while (race.rounds() < confirming_rounds && 5 * race.losses() <= confirming_rounds &&
           wants_more()) {
      race.run_round();
    }
    const bool wins = race.rounds() >= least_confirming_rounds &&
                      5 * race.losses() < race.rounds() && race.ratio() < winning_ratio;
    return wins ? std::optional(race) : std::nullopt;
  }

  /// Makes `candidate` the result if it beats both the present one and the model's pick.
  /// `over_leader` is a race that it has won already.
  bool offer(const Shared& candidate, const std::string& change,
             const std::optional<Race>& over_leader) {
    const auto against = [&](const Shared& rival) {
      return over_leader && rival == leader_ ? over_leader : confirm(*candidate, *rival);
    };
    if (best_ != model_ && !against(best_)) {
      return false;
    }
    const std::optional<Race> race = against(model_);
    if (!race) {
      return false;
    }
    best_ = candidate;
    standing_.schedule = candidate->schedule;
    standing_.seconds = race->seconds();
    standing_.speedup = 1 / race->ratio();
    observer_.improved(standing_, change);
    return true;
  }

  const Subject& subject_;
  const Observer& observer_;
  Standing standing_;
  Shared model_;
  Shared leader_;  // What the search builds on. It may be behind an earlier winner.
  Shared best_;
  std::set<Choices::Overrides> proposed_;
  std::set<std::string> seen_;
  double step_seconds_ = 0;  // What a candidate has lately taken to compile and screen.
};

}  // namespace

Standing tune(const Subject& subject, const Observer& observer) {
  return Tuner(subject, observer).run();
}

}  // namespace weft::autosched
