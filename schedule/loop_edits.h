// The changes to a stage's loops that several directives make. Each refuses at `call`.
#pragma once

#include <cstdint>
#include <string>

#include "schedule/call.h"

namespace weft::schedule {

bool has_loop(const Stage& stage, const std::string& name);

void require_serial(const Call& call, const Loop& loop);

/// Refuses a loop whose kind needs a constant bound.
void require_any_extent(const Call& call, const Loop& loop);

[[noreturn]] void refuse_by_position(const Call& call, const Loop& loop);

/// Keeps `Stage::written_order` up to date.
void replace_in_order(Stage& stage, const ir::Symbol& old,
                      const std::vector<ir::Symbol>& replacements);

/// The outer part stays at `position`, and keeps being parallel if the loop was.
void split_loop(const Call& call, size_t position, const std::string& outer_name,
                const std::string& inner_name, int64_t factor, Tail tail,
                ByPosition by_position = ByPosition::No);

/// The loop that the first argument names. With a count, as in `vectorize(i, 8)`, it is split first
/// and this is the inner part, whose name ends in `suffix`.
size_t loop_or_inner_part(const Call& call, int64_t max_count, const std::string& suffix);

void set_kind(const Call& call, size_t position, ir::LoopKind kind,
              ir::GpuUnit unit = ir::GpuUnit::None);

}  // namespace weft::schedule
