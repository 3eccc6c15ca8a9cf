// How one operand is read under one order of the loops. It follows the rules of
// `schedule/conversions.h` and `codegen/sparse/iteration.h`.
#pragma once

#include <optional>
#include <vector>

#include "autosched/sparse/ordering.h"

namespace weft::autosched {

struct Reading {
  /// What the loop at one depth does with the operand.
  struct Level {
    enum class Kind : uint8_t { None, Walked, Hashed, Searched, Flagged };

    Kind kind = Kind::None;
    size_t parent_turn = 0;  // The loops that are open when its segment is known.

    bool can_drive() const { return kind == Kind::Walked || kind == Kind::Hashed; }
  };

  const Keeping* keeping = nullptr;  // If it is a temporary that the planner places.
  std::optional<ir::Format> format;
  std::vector<Level> levels;  // By depth.
  size_t last_turn = 0;       // The loops that are open when its element is known.
  double bytes = 0;
  double copying_cycles = 0;  // `impossible` if it needs a copy that cannot be made.
};

/// `turns` has, for each axis, the number of loops that are open inside it.
Reading reading_of(const Traversal::Operand& operand, const Setting& setting,
                   const std::vector<size_t>& turns);

/// For each subscript, the turn of its innermost loop, or 0.
std::vector<size_t> turns_of(const Traversal::Operand& operand, const std::vector<size_t>& turns);

/// Null unless the planner places that tensor.
const Keeping* keeping_of(const Setting& setting, const ir::Symbol& tensor);
std::optional<ir::Format> format_of(const Setting& setting, const ir::Symbol& tensor);

}  // namespace weft::autosched
