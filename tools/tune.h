// `weft schedule --tune`.
#pragma once

#include <functional>
#include <string>

#include "tools/request.h"
#include "tools/source.h"

namespace weft::tools {

/// Gives the best schedule to `deliver`, once, whether the search ends by itself, runs out of time
/// or is interrupted. In the last two cases the process then exits.
void tune(const Request& request, const KernelSource& source,
          const std::function<void(const std::string& schedule)>& deliver);

}  // namespace weft::tools
