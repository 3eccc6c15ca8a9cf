#include "runtime/error.h"

#include <cinttypes>
#include <cstdarg>
#include <cstdio>
#include <cstring>

namespace weft::runtime {
namespace {

void append(const char* format, va_list values) {
  MessageBuffer& message = thread_message();
  const size_t length = std::strlen(message.data());
  std::vsnprintf(message.data() + length, message.size() - length, format, values);
}

[[gnu::format(printf, 1, 2)]] void append_formatted(const char* format, ...) {
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
}

}  // namespace

MessageBuffer& thread_message() {
  thread_local MessageBuffer message{};
  return message;
}

int32_t fail(int32_t code, const char* format, ...) {
  thread_message()[0] = '\0';
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
  return code;
}

int32_t fail(const weft_rt_operand& operand, int32_t code, const char* format, ...) {
  fail(code, "%s`%s` ", operand.place, operand.name);
  va_list values;
  va_start(values, format);
  append(format, values);
  va_end(values);
  return code;
}

int32_t name_operand(int32_t status, const weft_rt_operand& operand) {
  if (status == WEFT_OK) {
    return status;
  }
  const MessageBuffer rest = thread_message();
  return fail(operand, status, "%s", rest.data());
}

int32_t check_device(weft_device given, weft_device_type wanted) {
  if (given.device_type == wanted) {
    return WEFT_OK;
  }
  if (given.device_type == WEFT_CPU) {
    return fail(WEFT_BAD_ARGUMENT,
                "is in the CPU's memory, but this kernel runs on a GPU; pass device memory, with a "
                "device of type WEFT_CUDA");
  }
  return fail(WEFT_BAD_ARGUMENT, "is on a device of type %d, but this kernel runs on %s (type %d)",
              given.device_type, wanted == WEFT_CPU ? "the CPU" : "a GPU", wanted);
}

}  // namespace weft::runtime

const char* weft_error_message() {
  return weft::runtime::thread_message().data();
}

int32_t weft_rt_fail(int32_t code, const char* pieces, int32_t count, const int64_t* values) {
  weft::runtime::fail(code, "%s", pieces);
  for (int32_t i = 0; i < count; ++i) {
    pieces += std::strlen(pieces) + 1;
    weft::runtime::append_formatted("%" PRId64 "%s", values[i], pieces);
  }
  return code;
}
