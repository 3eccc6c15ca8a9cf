#include "autosched/base/choices.h"

#include <algorithm>

namespace weft::autosched {

size_t Choices::pick(const std::string& key, size_t options) {
  if (options > 1 && std::ranges::count(decisions_, key, &Decision::key) == 0) {
    decisions_.push_back({key, options});
  }
  const auto found = overrides_.find(key);
  return found != overrides_.end() && found->second < options ? found->second : 0;
}

}  // namespace weft::autosched
