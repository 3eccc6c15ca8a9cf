// The polyhedral scheduler: the chains for the stages of recurrences. docs/recurrences.md
// describes its choices.
#pragma once

#include <string>

#include "autosched/base/request.h"
#include "autosched/model/sizes.h"
#include "schedule/schedule.h"

namespace weft::autosched {

struct RecurrenceSchedule {
  schedule::Schedule schedule;
  std::string batch_size;  // A size that counts independent sequences and would change the choices.
};

/// The chains of `written`, and more for the stages of recurrences that it leaves open. What is
/// added has been proven valid: if a choice is not, a plainer one takes its place.
RecurrenceSchedule schedule_recurrences(const Request& request, const schedule::Schedule& written,
                                        const Assumptions& assumptions, const std::string& variant);

}  // namespace weft::autosched
