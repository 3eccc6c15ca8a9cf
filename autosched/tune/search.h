// The order in which a tuner tries departures from the model.
#pragma once

#include <map>
#include <optional>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "autosched/base/choices.h"

namespace weft::autosched {

/// By the name of a stage, the part of the kernel's time that its decisions can affect.
using TimeShares = std::map<std::string, double>;

/// Changes one decision of the best candidate so far at a time, so that wins add up. When all have
/// been tried it changes several at once, mostly to options that came close.
class Search {
 public:
  Search(std::vector<Choices::Decision> decisions, TimeShares shares);

  /// There is always another, but it may repeat an earlier one.
  Choices::Overrides next();

  /// What became of the last from `next`: its time over that of the best so far, or nothing if it
  /// was refused or a repeat.
  void record(std::optional<double> ratio);

  /// The last from `next` is now the best, and met these decisions.
  void adopt(std::vector<Choices::Decision> decisions);

  /// Whether every change of a single decision has been tried on the best so far.
  bool has_tried_each() const { return !most_promising(); }

 private:
  using Move = std::pair<std::string, size_t>;  // A decision and a rank.

  struct Trial {
    double ratio = 1;
    int generation = 0;  // How many wins there had been.
  };

  std::vector<Move> moves() const;
  double promise(const Move& move) const;
  std::optional<Move> most_promising() const;
  std::vector<Move> small_gains() const;
  std::vector<Move> random_mix();
  Choices::Overrides with(const std::vector<Move>& changes) const;

  std::vector<Choices::Decision> decisions_;
  TimeShares shares_;
  Choices::Overrides best_;
  int generation_ = 0;
  std::map<Move, Trial> trials_;  // Of single moves.
  std::vector<Move> last_;
  std::vector<Move> last_gains_;
  std::mt19937 random_;
};

}  // namespace weft::autosched
