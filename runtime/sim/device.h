// All that the simulated driver keeps. One host thread uses it at a time.
#pragma once

#include <array>
#include <chrono>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "runtime/sim/launch.h"

namespace weft::sim {

struct Context {
  bool is_retained = false;
};

struct Pool {
  int device = 0;
};

struct Event {
  std::optional<std::chrono::steady_clock::time_point> time;
};

struct Device {
  std::mutex mutex;
  Machine machine;
  std::array<Context, devices> contexts;
  std::list<Module> modules;
  std::list<Pool> pools;
  std::list<Event> events;
  std::string bad_setting;  // Reported by each launch, since making the device cannot fail.
};

/// Made on first use, as the environment says.
Device& device();

}  // namespace weft::sim
