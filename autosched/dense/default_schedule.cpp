#include "autosched/dense/default_schedule.h"

#include <optional>
#include <utility>

#include "autosched/base/written_part.h"
#include "autosched/dense/attention.h"
#include "autosched/dense/decide.h"
#include "autosched/dense/fusion.h"
#include "autosched/dense/hoisting.h"
#include "autosched/dense/inlining.h"
#include "autosched/dense/reductions.h"
#include "autosched/dense/spell.h"
#include "autosched/dense/variants.h"
#include "autosched/poly/recurrence_schedule.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using schedule::Pipeline;
using schedule::Schedule;
using schedule::Stage;

/// For a register of values: its store, its loop, and its room in the cache.
constexpr double storing_cycles = 1.8;

/// Completes the chains of one schedule, for one set of likely sizes.
class Completion {
 public:
  explicit Completion(const Attempt& attempt)
      : request_(attempt.request),
        recurrences_(attempt.caution.leaves_loops
                         ? RecurrenceSchedule{{attempt.written.chains}}
                         : schedule_recurrences(request_, attempt.written, attempt.assumptions,
                                                attempt.variant)),
        written_(recurrences_.schedule, attempt.caution),
        assumptions_(attempt.assumptions),
        variant_(attempt.variant),
        result_(recurrences_.schedule) {}

  /// Fills in `variants`, unless that is null.
  Schedule run(std::vector<Variant>* variants) {
    replan();
    if (written_.caution().leaves_loops) {
      spell_inherited_places(*model_, find_freedoms(model_->estimates, written_), result_);
      return std::move(result_);
    }
    const std::string query_size = add_attention();
    detached_ = detach_reductions(pipeline_, request_.program, written_);
    if (!detached_.chains.empty()) {
      replan();
    }
    // The sparse defaults have chosen what to inline in a kernel that they apply to.
    if (const size_t before = result_.chains.size(); !has_sparse_tensors(pipeline_)) {
      inline_cheap_stages(*model_, written_, storing_cycles, result_);
      if (result_.chains.size() > before) {
        replan();
      }
    }
    if (factor_reductions(*model_, written_, result_)) {
      replan();
    }
    const Freedoms freedoms = find_freedoms(model_->estimates, written_);
    const std::set<const Stage*> hoisted = preparable_stages(model_->estimates, freedoms);
    for (Stage& stage : pipeline_.stages) {
      stage.prepared = hoisted.contains(&stage) ? stage.location : stage.prepared;
    }
    const std::vector<Group> groups = fuse_stages(*model_, written_, freedoms);
    const Decisions decisions = decide_loops(*model_, written_, freedoms, groups);
    spell(*model_, freedoms, decisions, result_);
    if (variants != nullptr) {
      *variants = recurrences_.batch_size.empty()
                      ? propose_variants(*model_, assumptions_, decisions)
                      : variants_by_batch(*model_, assumptions_, recurrences_.batch_size);
      if (variants->empty() && !query_size.empty()) {
        *variants = variants_by_batch(*model_, assumptions_, query_size);
      }
    }
    return std::move(result_);
  }

 private:
  /// Gives the size that counts the queries, if it deserves a variant.
  std::string add_attention() {
    auto [added, query_size] = schedule_attention(*model_, written_);
    if (!added.chains.empty()) {
      result_.chains.insert(result_.chains.end(), added.chains.begin(), added.chains.end());
      written_ = Written(result_, written_.caution());
      replan();
    }
    return std::move(query_size);
  }

  /// The steps before the last change which stages there are.
  void replan() {
    Schedule so_far = detached_;
    so_far.chains.insert(so_far.chains.end(), result_.chains.begin(), result_.chains.end());
    model_.reset();
    pipeline_ = plan_at_root(request_.program, so_far, request_.check_element);
    model_.emplace(request_, pipeline_, assumptions_, variant_);
  }

  const Request& request_;
  RecurrenceSchedule recurrences_;
  Written written_;
  Assumptions assumptions_;
  std::string variant_;
  Schedule result_;
  Schedule detached_;  // Their own chains keep these reductions apart in the end.
  Pipeline pipeline_;
  std::optional<Model> model_;
};

}  // namespace

Schedule complete_schedule(const Request& request, const Schedule& written,
                           const Verifier& verify) {
  return complete_with_retries(request, written, verify,
                               [](const Attempt& attempt, std::vector<Variant>* variants) {
                                 return Completion(attempt).run(variants);
                               });
}

}  // namespace weft::autosched
