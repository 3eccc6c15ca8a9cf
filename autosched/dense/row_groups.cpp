#include "autosched/dense/row_groups.h"

#include <algorithm>
#include <optional>

#include "ir/index/arithmetic.h"
#include "schedule/reads.h"

namespace weft::autosched {
namespace {

using namespace ir;
using schedule::Stage;

/// The most rows beyond its own that a member may need.
constexpr int64_t max_halo = 8;

size_t row_loops_of(const Stage& stage) {
  if (stage.kind != schedule::StageKind::Definition || stage.indices.empty()) {
    return 0;
  }
  return std::min<size_t>(stage.indices.size() - 1, 2);
}

struct Membership {
  const Stage* host = nullptr;
  int64_t halo = 0;
};

struct Use {
  const Stage* reader;
  Expr access;
};

std::optional<Membership> membership_for(const std::vector<Use>& uses,
                                         const std::map<const Stage*, Membership>& groups) {
  std::optional<Membership> found;
  for (const Use& use : uses) {
    const auto group = groups.find(use.reader);
    if (group == groups.end() || (found && found->host != group->second.host)) {
      return std::nullopt;
    }
    const size_t rows = row_loops_of(*group->second.host);
    if (rows == 0 || use.access.args().size() < rows) {
      return std::nullopt;
    }
    int64_t halo = group->second.halo;
    for (size_t d = 0; d < rows; ++d) {
      const auto offset = as_integer(use.access.arg(d) - index_var(use.reader->indices[d].index));
      if (!offset || (*offset != 0 && d + 1 < rows) || std::abs(*offset) + halo > max_halo) {
        return std::nullopt;
      }
      halo += std::abs(*offset);
    }
    found = Membership{group->second.host, std::max(halo, found ? found->halo : 0)};
  }
  return found;
}

}  // namespace

std::map<const Stage*, RowGroup> group_by_rows(const schedule::Pipeline& pipeline,
                                               const std::set<const Stage*>& free) {
  std::map<const Stage*, RowGroup> groups;
  std::map<const Stage*, Membership> memberships;
  std::map<Symbol, std::vector<Use>> uses;
  for (auto next = pipeline.stages.rbegin(); next != pipeline.stages.rend(); ++next) {
    const Stage& stage = *next;
    if (free.contains(&stage)) {
      const auto joined = is_on_demand(pipeline, stage)
                              ? membership_for(uses[stage.tensor], memberships)
                              : std::nullopt;
      memberships[&stage] = joined.value_or(Membership{&stage});
      if (joined) {
        groups[joined->host].members.push_back(&stage);
        groups[joined->host].has_overlap |= joined->halo > 0;
      } else {
        groups[&stage].row_loops = row_loops_of(stage);
      }
    }
    for (const schedule::Read& read : reads_of(stage)) {
      uses[read.access.symbol()].push_back({&stage, read.access});
    }
  }
  return groups;
}

}  // namespace weft::autosched
