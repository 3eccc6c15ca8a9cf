// This thread's error message.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/abi.h"

namespace weft::runtime {

/// A longer message is cut short, so that recording one never needs memory.
using MessageBuffer = std::array<char, 2048>;

MessageBuffer& thread_message();

/// Records a message and returns `code`.
[[gnu::cold, gnu::format(printf, 2, 3)]] int32_t fail(int32_t code, const char* format, ...);

/// The same, for a message that goes on from the operand's place and name.
[[gnu::cold, gnu::format(printf, 3, 4)]] int32_t fail(const weft_rt_operand& operand, int32_t code,
                                                      const char* format, ...);

/// Puts the operand's place and name at the start of this thread's message, unless `status` is 0.
int32_t name_operand(int32_t status, const weft_rt_operand& operand);

/// Refuses memory that is not on the kind of device that the kernel runs on. The message goes on
/// from a name.
int32_t check_device(weft_device given, weft_device_type wanted);

}  // namespace weft::runtime
