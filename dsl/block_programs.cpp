#include "dsl/block_programs.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "frontend/check/check.h"
#include "frontend/graph/optimize.h"
#include "schedule/print.h"
#include "schedule/rewrite/rewrites.h"

namespace weft::driver {
namespace {

using schedule::Schedule;

bool has_rewrites(const Schedule& schedule) {
  return !rewrites_in(schedule).chains.empty() ||
         std::ranges::any_of(schedule.specializations, has_rewrites,
                             &schedule::Specialization::schedule);
}

/// A `specialize` inherits nothing, so each one that a scheduler has added repeats the rewrites.
Schedule after(const Schedule& rewrites, Schedule schedule) {
  schedule.chains.insert(schedule.chains.begin(), rewrites.chains.begin(), rewrites.chains.end());
  for (schedule::Specialization& special : schedule.specializations) {
    special.schedule = after(rewrites, std::move(special.schedule));
  }
  return schedule;
}

/// Completes `block`, which is a part of `whole`, in place.
void complete_apart(Schedule& whole, Schedule& block, const LoopScheduler& complete,
                    const autosched::Verifier& verify) {
  for (schedule::Specialization& special : block.specializations) {
    complete_apart(whole, special.schedule, complete, verify);
  }
  const Schedule written{block.chains};
  complete(written, without_rewrites(written), [&](const Schedule& loops) {
    block.chains = after(rewrites_in(written), {loops.chains}).chains;
    verify(whole);
  });
}

}  // namespace

BlockPrograms::BlockPrograms(const ir::Program& checked, const ir::Program& whole,
                             const Schedule& schedule, bool optimizes)
    : checked_(checked), whole_(whole), loops_(without_rewrites(schedule)), optimizes_(optimizes) {}

void BlockPrograms::with(const ir::Program& checked, const ir::Program& whole,
                         const Schedule& schedule,
                         const std::function<void(BlockPrograms&)>& step) {
  BlockPrograms optimized(checked, whole, schedule, true);
  try {
    step(optimized);
  } catch (const ir::Error&) {
    if (!optimized.has_optimized_) {
      throw;
    }
    BlockPrograms plain(checked, whole, schedule, false);
    step(plain);
  }
}

const BlockPrograms::Entry& BlockPrograms::of(const Schedule& block) {
  const std::string key = to_string(rewrites_in(block), "");
  if (const auto found = by_rewrites_.find(key); found != by_rewrites_.end()) {
    return found->second;
  }
  ir::Program program = rewritten(whole_, block);
  ir::Program names{.tensors = checked_.tensors, .sizes = checked_.sizes};
  for (const auto& [symbol, tensor] : program.tensors) {
    if (!whole_.tensors.contains(symbol)) {
      names.tensors.emplace(symbol, tensor);
    }
  }
  if (auto optimized = optimizes_ ? frontend::optimize(program, loops_) : std::nullopt) {
    program = std::move(*optimized);
    has_optimized_ = true;
  }
  return by_rewrites_[key] = {std::move(program),
                              [names = std::move(names)](const auto& indices, const auto& element) {
                                return frontend::check_element(names, indices, element);
                              }};
}

void complete_blocks(const Schedule& written, const LoopScheduler& complete,
                     const autosched::Verifier& verify) {
  if (!written.specializations.empty() && has_rewrites(written)) {
    Schedule whole = written;
    complete_apart(whole, whole, complete, verify);
    return;
  }
  const Schedule rewrites = rewrites_in(written);
  complete(written, without_rewrites(written),
           [&](const Schedule& loops) { verify(after(rewrites, loops)); });
}

}  // namespace weft::driver
