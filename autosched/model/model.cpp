#include "autosched/model/model.h"

#include <algorithm>

#include "ir/limits.h"

namespace weft::autosched {

Assumptions assumptions_of(const Request& request, const schedule::Schedule& written) {
  return assumptions_of(request.estimates, written);
}

Assumptions assumptions_of(const std::map<std::string, int64_t>& estimates,
                           const schedule::Schedule& written) {
  Assumptions assumptions{estimates};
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
