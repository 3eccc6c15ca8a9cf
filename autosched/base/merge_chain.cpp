#include "autosched/base/merge_chain.h"

#include <algorithm>
#include <iterator>

#include "schedule/mentions.h"

namespace weft::autosched {

void merge_chain(const ChainWriter& more, schedule::Schedule& schedule) {
  schedule::Schedule added;
  more.append_to(added);
  if (added.chains.empty()) {
    return;
  }
  const schedule::Segment own = segments_of(added).back();
  const auto last = std::find_if(
      schedule.chains.rbegin(), schedule.chains.rend(), [&](const schedule::Chain& chain) {
        return schedule::segments_of({{chain}}).back().stage == own.stage;
      });
  if (last == schedule.chains.rend() || last->reason.empty()) {
    more.append_to(schedule);
    return;
  }
  std::ranges::copy(own.directives, std::back_inserter(last->directives));
  const std::string& reason = added.chains.front().reason;
  last->reason += reason.empty() ? "" : "; " + reason;
}

}  // namespace weft::autosched
