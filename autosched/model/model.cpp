#include "autosched/model/model.h"

#include <algorithm>

#include "ir/limits.h"

namespace weft::autosched {

Assumptions assumptions_of(const Request& request, const schedule::Schedule& written) {
  Assumptions assumptions{request.estimates};
  for (const schedule::Chain& chain : written.chains) {
    for (const auto& [name, arguments] : chain.directives) {
      if (name.text == "estimate" && arguments.size() == 2) {
        assumptions.likely.emplace(arguments[0]->text,
                                   std::min<uint64_t>(arguments[1]->magnitude, ir::max_extent));
      }
    }
  }
  return assumptions;
}

}  // namespace weft::autosched
