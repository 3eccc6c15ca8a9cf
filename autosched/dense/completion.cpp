#include "autosched/dense/completion.h"

#include <set>
#include <stdexcept>
#include <utility>

#include "autosched/dense/control_flow.h"
#include "autosched/dense/persistence.h"
#include "autosched/model/model.h"
#include "ir/print_syntax.h"
#include "schedule/print.h"

namespace weft::autosched {
namespace {

using schedule::Schedule;

/// Refusals that are traced to a stage, before all stages are made plain.
constexpr int most_local_retries = 3;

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

Schedule complete(const Completer& completer, const Request& request, const Schedule& written,
                  const Caution& caution, Assumptions assumptions, const std::string& variant) {
  assumptions.likely.merge(assumptions_of(request, written).likely);
  const bool may_add_variants =
      variant.empty() && written.specializations.empty() && !caution.is_for_all;
  std::vector<Variant> variants;
  Schedule result =
      complete_with_control_flow(completer, {request, written, caution, assumptions, variant},
                                 may_add_variants ? &variants : nullptr);
  const auto key_of = [&](const syntax::Expr& condition) {
    return variant + " if " + syntax::to_string(condition);
  };
  for (const auto& [condition, special] : written.specializations) {
    Assumptions narrower = assumptions;
    assume(condition, narrower);
    result.specializations.push_back(
        {condition, complete(completer, request, special, caution, narrower, key_of(condition))});
  }
  for (const auto& [condition, typical] : variants) {
    Schedule special = complete_with_control_flow(
        completer, {request, written, caution, typical, key_of(condition)}, nullptr);
    if (directives_of(special) != directives_of(result)) {
      result.specializations.push_back({condition, std::move(special)});
    }
  }
  return result;
}

/// One kernel for everything may need what separate ones do not.
void verify_or_part_kernels(Schedule& schedule, const Verifier& verify) {
  try {
    verify(schedule);
  } catch (const ir::Error&) {
    if (!remove_persistence(schedule)) {
      throw;
    }
    verify(schedule);
  }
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

Schedule complete_with_retries(const Request& request, const Schedule& written,
                               const Verifier& verify, const Completer& completer) {
  Caution caution;
  for (int attempt = 0;; ++attempt) {
    Schedule schedule;
    try {
      schedule = complete(completer, request, written, caution, {}, "");
      verify_or_part_kernels(schedule, verify);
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
