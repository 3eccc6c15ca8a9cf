// What happens to a call's operands, taken together, before and after the kernel runs.
#include <span>

#include "runtime/abi.h"
#include "runtime/error.h"
#include "runtime/strides.h"

namespace weft::runtime {
namespace {

bool is_written(const weft_rt_operand& operand) {
  return (operand.access & WEFT_RT_WRITE) != 0;
}

int32_t check_overlap(const weft_rt_operand& written, std::span<const weft_rt_operand> operands) {
  if (written.strides != nullptr && may_overlap_itself(written)) {
    return fail(written, WEFT_BAD_ARGUMENT,
                "is written, but its strides may put two elements at one address");
  }
  for (const weft_rt_operand& other : operands) {
    const bool ranges_meet = written.low < other.high && other.low < written.high;
    if (ranges_meet && &other != &written && !are_interleaved(written, other)) {
      return fail(written, WEFT_BAD_ARGUMENT,
                  "is written, but overlaps `%s`; give it memory of its own", other.name);
    }
  }
  return WEFT_OK;
}

}  // namespace
}  // namespace weft::runtime

int32_t weft_rt_open(weft_rt_operand* operands, int32_t count) {
  using namespace weft::runtime;
  const std::span all(operands, count);
  for (const weft_rt_operand& operand : all) {
    if (const int32_t status = is_written(operand) ? check_overlap(operand, all) : WEFT_OK) {
      return status;
    }
  }
  for (weft_rt_operand& operand : all) {
    if (const int32_t status = operand.strides != nullptr ? make_compact(operand) : WEFT_OK) {
      return weft_rt_close(operands, count, status);
    }
  }
  return WEFT_OK;
}

int32_t weft_rt_close(weft_rt_operand* operands, int32_t count, int32_t status) {
  using namespace weft::runtime;
  for (const weft_rt_operand& operand : std::span(operands, count)) {
    if (operand.data != operand.origin) {
      if (status == WEFT_OK && is_written(operand)) {
        copy_back(operand);
      }
      weft_rt_free(operand.data);
    }
  }
  return status;
}
