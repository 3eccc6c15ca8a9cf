// Looks for a schedule that beats the model's pick, by measuring the options that it passed over.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "autosched/base/choices.h"
#include "autosched/tune/search.h"

namespace weft::autosched {

struct Proposal {
  std::string schedule;   // Complete, as text.
  std::string in_effect;  // The specialization of it that runs at the sizes that are measured.
  std::vector<Choices::Decision> decisions;
};

/// Takes one sample: the seconds of a call.
using Measure = std::function<double()>;

/// The kernel that is tuned. For a candidate, a function may throw anything, and it is skipped.
struct Subject {
  std::function<Proposal(const Choices::Overrides&)> propose;
  /// The first schedule that it gets is the model's pick. It refuses a later one whose results are
  /// not the same.
  std::function<Measure(const std::string& schedule)> compile;
  std::function<TimeShares()> profile;
  std::function<double()> seconds_left;
  /// The winner of an earlier search. It competes first.
  std::optional<std::string> earlier;
};

struct Standing {
  std::string schedule;  // The model's pick, or one that is confirmed to beat it.
  double seconds = 0;    // Of one call. 0 until it is measured.
  double speedup = 1;    // Over the model's pick.
  int measured = 0;      // Candidates, without the model's pick.
  int refused = 0;
};

struct Observer {
  /// After each candidate. The schedule is always fit to be the result.
  std::function<void(const Standing&)> progress;
  /// When the schedule is a new winner, or it is the model's pick and no earlier one is as good.
  /// `change` tells how it differs from the model's pick.
  std::function<void(const Standing&, const std::string& change)> improved;
  std::function<void(const std::string& change, const std::string& cause)> refused;
};

/// Ends when the time is up, or when there is nothing left to try. It starts no step that it
/// expects to overrun, but cannot cut one short.
Standing tune(const Subject& subject, const Observer& observer);

}  // namespace weft::autosched
