#include "autosched/gpu/gpu_schedule.h"

#include <utility>

#include "autosched/dense/shaping.h"
#include "autosched/gpu/attention.h"
#include "autosched/gpu/factoring.h"
#include "autosched/gpu/kernels.h"
#include "autosched/gpu/recurrences.h"

namespace weft::autosched::gpu {
namespace {

using schedule::Schedule;

/// A GPU does dozens of operations in the time that it stores a value and loads it again.
constexpr double storing_cycles = 12;

Schedule complete_once(const Attempt& attempt, Proposal* proposal) {
  const OutlinedRecurrences recurrences = outline_recurrences(attempt);
  Shaping shaping(attempt, recurrences.schedule);
  shaping.add_written(schedule_attention(attempt, shaping.model(), shaping.written()));
  shaping.detach_and_inline(storing_cycles);
  {
    Draft parts(shaping.model());
    factor_reductions(parts, shaping.written(), attempt.assumptions);
    if (parts.append_to(shaping.result())) {
      shaping.replan();
    }
  }
  const Freedoms freedoms = shaping.hoist();
  const Model& model = shaping.model();
  Draft draft(model);
  const std::vector<Outcome> outcomes =
      write_kernels(draft, shaping.written(), freedoms,
                    open_members(model, recurrences.outline, attempt.written));
  draft.append_to(shaping.result());
  if (proposal != nullptr) {
    *proposal = propose_variants(model, attempt.assumptions, outcomes);
  }
  return std::move(shaping.result());
}

Schedule complete(const Attempt& attempt, std::vector<Variant>* variants) {
  if (attempt.caution.leaves_loops) {
    return Shaping(attempt, {attempt.written.chains}).with_inherited_places();
  }
  Proposal proposal;
  Schedule result = complete_once(attempt, variants != nullptr ? &proposal : nullptr);
  if (variants != nullptr) {
    *variants = std::move(proposal.variants);
  }
  if (!proposal.rest) {
    return result;
  }
  return complete_once(
      {attempt.request, attempt.written, attempt.caution, *proposal.rest, " otherwise"}, nullptr);
}

}  // namespace

Schedule complete_schedule(const Request& request, const Schedule& written,
                           const Verifier& verify) {
  return complete_with_retries(request, written, verify, complete);
}

}  // namespace weft::autosched::gpu
