// Where the elements of an operand lie, and copies between that and the compact layout.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/abi.h"

namespace weft::runtime {

/// How many bytes a tensor covers on each side of the start of its first element.
struct Reach {
  int64_t below;
  int64_t above;
};

/// Of a strided operand. Nothing if it is beyond `max_bytes`.
std::optional<Reach> reach_of(const weft_rt_operand& operand);

/// False only if each element of a strided operand surely has an address of its own.
bool may_overlap_itself(const weft_rt_operand& operand);

/// Whether two operands whose address ranges meet are interleaved without sharing a byte, as are
/// two blocks of columns of one matrix. False when that is not evident.
bool are_interleaved(const weft_rt_operand& a, const weft_rt_operand& b);

/// Points a strided operand's `data` at new scratch memory, which holds its elements if it is read.
/// Returns a status.
int32_t make_compact(weft_rt_operand& operand);

/// Writes the compact copy to the caller's tensor.
void copy_back(const weft_rt_operand& operand);

}  // namespace weft::runtime
