#include "runtime/sim/device.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "runtime/sim/simulator.h"

namespace weft::sim {
namespace {

std::string_view setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

Device* make_device() {
  auto* made = new Device;
  if (const std::string_view text = setting("WEFT_SIM_ORDER"); !text.empty()) {
    if (const std::optional<Order> order = parse_order(text)) {
      made->machine.order = *order;
    } else {
      made->bad_setting =
          fmt::format("WEFT_SIM_ORDER is `{}`, but must be `forward`, `reverse` or a seed", text);
    }
  }
  if (const std::string_view text = setting("WEFT_SIM_COUNTS"); text == "1") {
    made->machine.counts.emplace();
    std::atexit([] { std::fputs(to_string(stop_counting()).c_str(), stderr); });
  } else if (!text.empty() && text != "0") {
    made->bad_setting = fmt::format("WEFT_SIM_COUNTS is `{}`, but must be 0 or 1", text);
  }
  return made;
}

}  // namespace

Device& device() {
  // Never destroyed, since other static objects may still free memory as the program ends.
  static Device* const instance = make_device();
  return *instance;
}

void set_order(Order order) {
  const std::scoped_lock lock(device().mutex);
  device().machine.order = order;
}

void start_counting() {
  const std::scoped_lock lock(device().mutex);
  device().machine.counts.emplace();
}

Counts stop_counting() {
  const std::scoped_lock lock(device().mutex);
  return std::exchange(device().machine.counts, std::nullopt).value_or(Counts());
}

int64_t live_allocations() {
  const std::scoped_lock lock(device().mutex);
  return device().machine.memory.allocation_count();
}

}  // namespace weft::sim
