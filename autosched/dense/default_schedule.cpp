#include "autosched/dense/default_schedule.h"

#include <algorithm>
#include <optional>
#include <stdexcept>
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
#include "ir/print_syntax.h"
#include "schedule/print.h"
#include "schedule/supports.h"

namespace weft::autosched {
namespace {

using schedule::Pipeline;
using schedule::Schedule;
using schedule::Stage;

/// Refusals that are traced to a stage, before all stages are made plain.
constexpr int most_local_retries = 3;

/// Completes the chains of one schedule, for one set of likely sizes.
class Completion {
 public:
  Completion(const Request& request, const Schedule& written, const Caution& caution,
             Assumptions assumptions, std::string variant)
      : request_(request),
        recurrences_(caution.leaves_loops
                         ? RecurrenceSchedule{{written.chains}}
                         : schedule_recurrences(request, written, assumptions, variant)),
        written_(recurrences_.schedule, caution),
        assumptions_(std::move(assumptions)),
        variant_(std::move(variant)),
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
      inline_cheap_stages(*model_, written_, result_);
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

/// What the condition of a written `specialize` says for sure, as `M == 1` does.
void assume(const syntax::Expr& condition, Assumptions& assumptions) {
  if (condition->kind != syntax::Kind::Operator || condition->args.size() != 2) {
    return;
  }
  const syntax::Expr& size = condition->args[0];
  const syntax::Expr& bound = condition->args[1];
  if (condition->op == ir::Op::And) {
    assume(size, assumptions);
    assume(bound, assumptions);
  } else if (condition->op == ir::Op::Equal && size->kind == syntax::Kind::Name &&
             bound->kind == syntax::Kind::Integer && !bound->negative &&
             bound->magnitude < 1U << 31) {
    assumptions.likely[size->text] = static_cast<int64_t>(bound->magnitude);
    assumptions.certain.insert(size->text);
  }
}

std::string directives_of(Schedule schedule) {
  for (schedule::Chain& chain : schedule.chains) {
    chain.reason.clear();
  }
  return to_string(Schedule{schedule.chains}, "");
}

Schedule complete(const Request& request, const Schedule& written, const Caution& caution,
                  Assumptions assumptions, const std::string& variant) {
  assumptions.likely.merge(assumptions_of(request, written).likely);
  const bool may_add_variants =
      variant.empty() && written.specializations.empty() && !caution.is_for_all;
  std::vector<Variant> variants;
  Schedule result = Completion(request, written, caution, assumptions, variant)
                        .run(may_add_variants ? &variants : nullptr);
  const auto key_of = [&](const syntax::Expr& condition) {
    return variant + " if " + syntax::to_string(condition);
  };
  for (const auto& [condition, special] : written.specializations) {
    Assumptions narrower = assumptions;
    assume(condition, narrower);
    result.specializations.push_back(
        {condition, complete(request, special, caution, narrower, key_of(condition))});
  }
  for (const auto& [condition, typical] : variants) {
    Schedule special =
        Completion(request, written, caution, typical, key_of(condition)).run(nullptr);
    if (directives_of(special) != directives_of(result)) {
      result.specializations.push_back({condition, std::move(special)});
    }
  }
  return result;
}

/// A directive has the position of its stage, which is where a refusal of it points.
void blame(const Schedule& schedule, std::string_view refusal, std::set<std::string>& tensors) {
  for (const schedule::Chain& chain : schedule.chains) {
    if (!chain.reason.empty() && refusal.starts_with(to_string(chain.stage.location) + ":")) {
      tensors.insert(chain.stage.text);
    }
  }
  for (const schedule::Specialization& special : schedule.specializations) {
    blame(special.schedule, refusal, tensors);
  }
}

}  // namespace

Schedule complete_schedule(const Request& request, const Schedule& written,
                           const Verifier& verify) {
  Caution caution;
  for (int attempt = 0;; ++attempt) {
    Schedule schedule;
    try {
      schedule = complete(request, written, caution, {}, "");
      verify(schedule);
      return schedule;
    } catch (const std::runtime_error& refusal) {
      if (caution.leaves_loops) {
        verify(written);  // It is either legal as it stands, or this says why not.
        return written;
      }
      const size_t blamed = caution.tensors.size();
      blame(schedule, refusal.what(), caution.tensors);
      caution.leaves_loops = caution.is_for_all;
      caution.is_for_all |= caution.tensors.size() == blamed || attempt == most_local_retries;
    }
  }
}

}  // namespace weft::autosched
