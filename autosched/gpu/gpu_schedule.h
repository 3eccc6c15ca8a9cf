// The autoscheduler for GPUs. docs/gpu-autoscheduler.md describes its steps and its kernels.
#pragma once

#include "autosched/dense/completion.h"

namespace weft::autosched::gpu {

/// `complete_with_retries` for a target with a GPU.
schedule::Schedule complete_schedule(const Request& request, const schedule::Schedule& written,
                                     const Verifier& verify);

}  // namespace weft::autosched::gpu
