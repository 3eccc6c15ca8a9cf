#include "autosched/dense/shaping.h"

#include <utility>

#include "autosched/base/written_part.h"
#include "autosched/dense/hoisting.h"
#include "autosched/dense/inlining.h"
#include "autosched/dense/reductions.h"
#include "autosched/dense/spell.h"
#include "schedule/supports.h"

namespace weft::autosched {

using schedule::Schedule;
using schedule::Stage;

Shaping::Shaping(const Attempt& attempt, const Schedule& so_far)
    : attempt_(attempt), written_(so_far, attempt.caution), result_(so_far) {
  replan();
}

void Shaping::replan() {
  const Request& request = attempt_.request;
  Schedule so_far = detached_;
  so_far.chains.insert(so_far.chains.end(), result_.chains.begin(), result_.chains.end());
  model_.reset();
  pipeline_ = plan_at_root(request.program, so_far, request.check_element);
  model_.emplace(request, pipeline_, attempt_.assumptions, attempt_.variant);
}

void Shaping::add_written(const Schedule& added) {
  if (!added.chains.empty()) {
    result_.chains.insert(result_.chains.end(), added.chains.begin(), added.chains.end());
    written_ = Written(result_, attempt_.caution);
    replan();
  }
}

void Shaping::detach_and_inline(double storing_cycles) {
  detached_ = detach_reductions(pipeline_, attempt_.request.program, written_);
  if (!detached_.chains.empty()) {
    replan();
  }
  // The sparse scheduler has chosen what to inline in a kernel that it applies to.
  if (const size_t before = result_.chains.size(); !has_sparse_tensors(pipeline_)) {
    inline_cheap_stages(*model_, written_, storing_cycles, result_);
    if (result_.chains.size() > before) {
      replan();
    }
  }
}

Freedoms Shaping::hoist() {
  Freedoms freedoms = find_freedoms(model_->estimates, written_);
  const std::set<const Stage*> hoisted = preparable_stages(model_->estimates, freedoms);
  for (Stage& stage : pipeline_.stages) {
    stage.prepared = hoisted.contains(&stage) ? stage.location : stage.prepared;
  }
  return freedoms;
}

Schedule Shaping::with_inherited_places() {
  spell_inherited_places(*model_, find_freedoms(model_->estimates, written_), result_);
  return std::move(result_);
}

}  // namespace weft::autosched
