#include "autosched/poly/recurrence_schedule.h"

#include <algorithm>
#include <iterator>

#include "autosched/base/written_part.h"
#include "autosched/poly/growing.h"
#include "autosched/poly/member_loops.h"
#include "autosched/poly/members.h"
#include "autosched/poly/readers.h"
#include "schedule/build_stages.h"
#include "schedule/mentions.h"
#include "schedule/plan.h"
#include "schedule/recurrence/cycles.h"

namespace weft::autosched {
namespace {

using schedule::Pipeline;
using schedule::Schedule;

/// From the boldest attempt to the plainest.
enum class Ambition : uint8_t { WithReaders, Joined, Tiled, Plain };

/// Gives each stage one chain among those from `first` on. It takes the place of the last, where
/// leaders come before their followers.
void merge_chains(Schedule& schedule, size_t first) {
  std::vector<schedule::Chain>& chains = schedule.chains;
  const auto own_part = [](const schedule::Chain& chain) {
    return schedule::segments_of({{chain}}).back();
  };
  for (auto chain = chains.begin() + static_cast<ptrdiff_t>(first); chain != chains.end();) {
    const std::string stage = own_part(*chain).stage;
    const auto later = std::find_if(chain + 1, chains.end(), [&](const schedule::Chain& other) {
      return own_part(other).stage == stage;
    });
    if (later == chains.end()) {
      ++chain;
      continue;
    }
    std::ranges::copy(own_part(*later).directives, std::back_inserter(chain->directives));
    chain->reason += "; " + later->reason;
    *later = std::move(*chain);
    chain = chains.erase(chain);
  }
}

RecurrenceSchedule attempt(const Request& request, const Schedule& written,
                           const Assumptions& assumptions, const std::string& variant,
                           Ambition ambition) {
  const std::vector<schedule::Segment> segments = segments_of(written);
  Schedule result{written.chains};
  if (ambition != Ambition::Plain) {
    shape_members(request, names_in(segments), result);
  }
  Pipeline plain = plan_at_root(request.program, result, request.check_element, false);
  mark_recurrences(plain);
  const schedule::RootRegions regions = schedule::choose_members(plain, {});
  const Outline outline =
      write_shared_loops(Model(request, plain, assumptions, variant), plain, regions,
                         directed_stages(segments), ambition != Ambition::Plain, result);
  Schedule so_far = unplaced(request.program, result);
  Pipeline outlined = sketch(request.program, so_far, request.check_element);
  if (ambition == Ambition::WithReaders) {
    const Model model(request, outlined, assumptions, variant);
    const Schedule readers = bring_readers_inside(model, outline, names_in(segments));
    // Their loops are planned as those of members.
    std::ranges::move(trim_growing_members(model, names_in(segments)).chains,
                      std::back_inserter(result.chains));
    if (!readers.chains.empty()) {
      so_far.chains.insert(so_far.chains.end(), readers.chains.begin(), readers.chains.end());
      result.chains.insert(result.chains.end(), readers.chains.begin(), readers.chains.end());
      outlined = sketch(request.program, so_far, request.check_element);
    }
  }
  write_member_loops(Model(request, outlined, assumptions, variant), outline, written,
                     ambition <= Ambition::Joined, result);
  merge_chains(result, written.chains.size());
  return {std::move(result), outline.batch_size};
}

}  // namespace

RecurrenceSchedule schedule_recurrences(const Request& request, const Schedule& written,
                                        const Assumptions& assumptions,
                                        const std::string& variant) {
  if (Pipeline stages = schedule::build_stages(request.program); mark_recurrences(stages) == 0) {
    return {{written.chains}};
  }
  for (const Ambition ambition :
       {Ambition::WithReaders, Ambition::Joined, Ambition::Tiled, Ambition::Plain}) {
    try {
      RecurrenceSchedule result = attempt(request, written, assumptions, variant, ambition);
      if (is_valid(request.program, result.schedule, request.check_element)) {
        return result;
      }
    } catch (const ir::Error&) {
      continue;  // If the written part is at fault, planning it alone will say so.
    }
  }
  return {{written.chains}};
}

}  // namespace weft::autosched
