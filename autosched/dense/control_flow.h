// What the schedulers of all targets do about branches, recursion through data, and loops of short
// steps. Some of it shapes the stages before they are scheduled, and the rest depends on the
// outcome.
#pragma once

#include "autosched/dense/completion.h"

namespace weft::autosched {

/// `completer`'s schedule, in which heavy stages skip what conditions make needless, recursion runs
/// in batches, and on a GPU short steps share one kernel.
schedule::Schedule complete_with_control_flow(const Completer& completer, const Attempt& attempt,
                                              std::vector<Variant>* variants);

}  // namespace weft::autosched
