// The rewrite `cache(tensor, name)`.
#pragma once

#include <optional>
#include <string>

#include "schedule/call.h"

namespace weft::schedule {

struct Obstacle {
  std::string reason;
  std::string remedy;
};

/// Nothing if `reader` may cache `source`.
std::optional<Obstacle> obstacle_to_caching(const Pipeline& pipeline, const Stage& reader,
                                            const ir::Symbol& source);

/// Makes the stage read a copy of a dense tensor that has no updates. The copy is a temporary,
/// which other stages share by giving the same name, and it costs what any temporary does.
void cache(const Call& call);

}  // namespace weft::schedule
