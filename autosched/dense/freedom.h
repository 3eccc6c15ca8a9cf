// What a written schedule leaves to the scheduler, stage by stage.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "autosched/model/estimates.h"
#include "schedule/mentions.h"

namespace weft::autosched {

/// Stages that a first attempt failed on. They stay at root, and get only simple loops.
struct Caution {
  std::set<std::string> tensors;
  bool is_for_all = false;
  bool leaves_loops = false;  // Nothing is added but what the written placements require.

  bool covers(const std::string& stage) const {
    return is_for_all || tensors.contains(stage.substr(0, stage.find('.')));
  }
};

/// The written schedule, read by name. It holds for each pipeline that is planned from it.
class Written {
 public:
  Written(const schedule::Schedule& schedule, Caution caution);

  const Caution& caution() const { return caution_; }
  bool has(const std::string& stage, std::string_view directive) const;
  /// Whether directives may be added to the stage.
  bool is_open(const schedule::Stage& stage) const;
  /// Whether it is open, and nothing that is written depends on its loops, its place or its reads.
  bool is_untouched(const schedule::Stage& stage) const;
  /// Whether a directive names it, so that it has to exist.
  bool is_named(const std::string& stage) const { return named_.contains(stage); }
  bool is_placed(const std::string& stage) const { return mentions_.placed.contains(stage); }

  /// The `compute_at` of a stage, if it has one.
  const schedule::Directive* placement_of(const std::string& stage) const;
  /// The loops of a stage that other stages name.
  std::set<std::string> hosting_loops(const std::string& stage) const;
  /// Whether some storage or some shared loop could be broken by a new parallel loop in a host.
  bool forbids_threads() const { return forbids_threads_; }
  bool shares_loops(const std::string& stage) const { return sharing_.contains(stage); }

 private:
  Caution caution_;
  std::multimap<std::string, schedule::Directive> directives_;  // By stage.
  schedule::Mentions mentions_;
  std::set<std::string> named_;
  std::map<std::string, std::set<std::string>> hosting_loops_;
  std::set<std::string> sharing_;
  bool forbids_threads_ = false;
};

struct Freedom {
  bool is_open = false;
  bool may_move = false;    // Into another stage, or to the prepare step.
  size_t pinned_loops = 0;  // From the outermost on.
  bool may_use_threads = false;
  /// Where the written schedule has it. A stage between a placed producer and its host is there
  /// too.
  const schedule::Stage* host = nullptr;
  size_t level = 0;
  const schedule::Directive* inherited = nullptr;  // The `compute_at` that it needs for that.
  Region region;                                   // What it covers there.
};

using Freedoms = std::map<const schedule::Stage*, Freedom>;

/// For a pipeline that is planned at root.
Freedoms find_freedoms(const Estimates& estimates, const Written& written);

}  // namespace weft::autosched
