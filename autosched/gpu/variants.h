// The ranges of unknown sizes that deserve a kernel of their own on a GPU.
#pragma once

#include <optional>
#include <vector>

#include "autosched/dense/completion.h"
#include "autosched/gpu/task.h"

namespace weft::autosched::gpu {

/// A stage that the scheduler has given its loops.
struct Outcome {
  Task task;
  bool is_fused = false;  // It runs in the kernel of a stage that reads it.
};

struct Proposal {
  std::vector<Variant> variants;    // In the order in which to test them.
  std::optional<Assumptions> rest;  // Typical of the calls that they leave, if not as usual.
};

/// From the stages that do most of the work under `usual`.
Proposal propose_variants(const Model& model, const Assumptions& usual,
                          const std::vector<Outcome>& outcomes);

}  // namespace weft::autosched::gpu
