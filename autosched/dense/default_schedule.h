// The dense autoscheduler. docs/autoscheduler.md describes its steps and its model.
#pragma once

#include "autosched/dense/completion.h"

namespace weft::autosched {

/// `complete_with_retries` for a CPU.
schedule::Schedule complete_schedule(const Request& request, const schedule::Schedule& written,
                                     const Verifier& verify);

}  // namespace weft::autosched
