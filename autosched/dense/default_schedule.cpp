#include "autosched/dense/default_schedule.h"

#include <utility>

#include "autosched/dense/attention.h"
#include "autosched/dense/decide.h"
#include "autosched/dense/fusion.h"
#include "autosched/dense/pixels.h"
#include "autosched/dense/planes.h"
#include "autosched/dense/reductions.h"
#include "autosched/dense/shaping.h"
#include "autosched/dense/spell.h"
#include "autosched/dense/variants.h"
#include "autosched/poly/recurrence_schedule.h"

namespace weft::autosched {
namespace {

using schedule::Schedule;

/// For a register of values: its store, its loop, and its room in the cache.
constexpr double storing_cycles = 1.8;

Schedule complete(const Attempt& attempt, std::vector<Variant>* variants) {
  if (attempt.caution.leaves_loops) {
    return Shaping(attempt, {attempt.written.chains}).with_inherited_places();
  }
  const Assumptions& assumptions = attempt.assumptions;
  const RecurrenceSchedule recurrences =
      schedule_recurrences(attempt.request, attempt.written, assumptions, attempt.variant);
  Shaping shaping(attempt, recurrences.schedule);
  const Written& written = shaping.written();
  const auto [attention, query_size] = schedule_attention(shaping.model(), written);
  shaping.add_written(attention);
  shaping.detach_and_inline(storing_cycles);
  shaping.add_written(fuse_pixels(shaping.model(), written));
  if (separate_planes(shaping.model(), written, shaping.result())) {
    shaping.replan();
  }
  if (factor_reductions(shaping.model(), written, shaping.result())) {
    shaping.replan();
  }
  const Freedoms freedoms = shaping.hoist();

  const Model& model = shaping.model();
  const std::vector<Group> groups = fuse_stages(model, written, freedoms);
  const Decisions decisions = decide_loops(model, written, freedoms, groups);
  spell(model, freedoms, decisions, shaping.result());
  if (variants != nullptr) {
    *variants = recurrences.batch_size.empty()
                    ? propose_variants(model, assumptions, decisions)
                    : variants_by_batch(model, assumptions, recurrences.batch_size);
    if (variants->empty() && !query_size.empty()) {
      *variants = variants_by_batch(model, assumptions, query_size);
    }
  }
  return std::move(shaping.result());
}

}  // namespace

Schedule complete_schedule(const Request& request, const Schedule& written,
                           const Verifier& verify) {
  return complete_with_retries(request, written, verify, complete);
}

}  // namespace weft::autosched
