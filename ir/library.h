// The code of one object file, which may be for several instruction sets.
#pragma once

#include <string>
#include <vector>

#include "ir/loop.h"
#include "ir/target.h"

namespace weft::ir {

struct TargetModule {
  Module module;
  Target target;
};

struct Library {
  TargetModule entry;  // The only one whose functions are exported.
  /// Of the same architecture. `entry` calls their functions by `name_for_target`.
  std::vector<TargetModule> variants;
};

inline std::string name_for_target(const std::string& function, const Target& target) {
  return function + "." + target.name;
}

}  // namespace weft::ir
