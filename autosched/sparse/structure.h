// The half of a physical plan that any machine needs: where each temporary is computed, how it is
// stored, and in what order each stage's loops go.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "autosched/sparse/draft.h"
#include "autosched/sparse/ordering.h"

namespace weft::autosched {

struct StagePlan {
  Traversal traversal;
  std::optional<Keeping> keeping;  // Unless its place and format are both settled already.
  const StagePlan* host = nullptr;
  std::vector<const StagePlan*> guests;

  bool is_open = false;   // It may be given directives.
  bool is_dense = false;  // Its loops, but for any strips, are left to the dense scheduler.
  size_t pinned = 0;
  size_t carrying = 0;
  Ordering ordering;
  std::optional<Ordering> runner_up;

  const schedule::Stage& stage() const { return traversal.stage; }
  Keeping::Place place() const { return keeping ? keeping->place : Keeping::Place::Root; }
};

struct Structure {
  std::list<StagePlan> stages;  // Producers first.
  Keepings keepings;
};

/// Plans the stages that touch sparse tensors, and the temporaries that those read. `model` is of
/// the draft's pipeline. Unless it `is_bold`, all stages stay at root and keep their reductions.
Structure choose_structure(const Model& model, const Draft& draft, bool is_bold);

/// The operand of `host` that reads the tensor of `guest`.
const Traversal::Operand& operand_reading(const StagePlan& host, const StagePlan& guest);

}  // namespace weft::autosched
