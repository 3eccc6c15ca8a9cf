// The rewrite `cache(tensor, name)`.
#pragma once

#include "schedule/call.h"

namespace weft::schedule {

/// Makes the stage read a copy of a dense tensor that has no updates. The copy is a temporary,
/// which other stages share by giving the same name, and it costs what any temporary does.
void cache(const Call& call);

}  // namespace weft::schedule
