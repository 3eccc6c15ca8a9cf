// What a schedule says about which stages, read off without applying it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "schedule/schedule.h"

namespace weft::schedule {

/// The part of a chain that is about one stage.
struct Segment {
  std::string stage;  // Such as `y` or `y.update(0).reduction(1)`.
  ir::Location location;
  std::vector<Directive> directives;

  bool has(std::string_view directive) const;
};

/// Whether a directive turns the rest of its chain to another stage.
bool is_selector(const std::string& name);

/// Throws if a `reduction` or `update` lacks its number.
std::vector<Segment> segments_of(const Schedule& schedule);

/// The name of the stage that an argument such as `y.reduction(0)` spells.
std::string stage_named_by(const syntax::Expr& argument);

struct Mentions {
  std::map<std::string, ir::Location> scheduled;  // Stages that have a segment.
  std::set<std::string> directed;  // Whose segments say more than `auto` and `estimate`.
  std::set<std::string> inlined;   // Whose last placement is `compute_inline`.
  std::set<std::string> placed;    // Given a place inside another stage.
  std::set<std::string> hosts;     // Named as such a place.
  std::set<std::string> strict;
};

Mentions mentions_of(const std::vector<Segment>& segments);

}  // namespace weft::schedule
