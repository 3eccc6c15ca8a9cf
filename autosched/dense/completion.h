// What the schedulers of all targets share: a schedule for each variant, and plainer ones for
// those that the compiler refuses.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "autosched/base/request.h"
#include "autosched/dense/freedom.h"
#include "autosched/model/sizes.h"
#include "schedule/schedule.h"

namespace weft::autosched {

/// A range of unknown sizes that deserves a schedule of its own.
struct Variant {
  syntax::Expr condition;
  Assumptions assumptions;  // Sizes that are typical under it.
};

/// The chains of one schedule are to be completed, for one set of likely sizes.
struct Attempt {
  const Request& request;
  const schedule::Schedule& written;
  const Caution& caution;
  Assumptions assumptions;
  std::string variant;  // Tells apart the keys of decisions that are made again.
};

/// Gives the written chains and more. Fills in the variants, unless they are null.
using Completer = std::function<schedule::Schedule(const Attempt&, std::vector<Variant>*)>;

/// Plans and lowers a schedule, and throws an `ir::Error` if that is refused.
using Verifier = std::function<void(const schedule::Schedule&)>;

/// `written` and its specializations with more chains, all of them ordinary directives. The last
/// call of `verify` is for the result. If it refuses a schedule, a plainer one is tried, so this
/// throws only for a mistake in `written`.
schedule::Schedule complete_with_retries(const Request& request, const schedule::Schedule& written,
                                         const Verifier& verify, const Completer& completer);

}  // namespace weft::autosched
