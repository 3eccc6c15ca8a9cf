// Threads that wait by sleeping, unlike OpenMP's, since several jobs share the machine.
#pragma once

#include <cstdint>

namespace weft::fuzz {

/// While it lives, the runtime's parallel loops have `threads` members. At other times they have
/// one: the runtime also has loops of its own, in building a large sparse input for example.
class SleepingTeam {
 public:
  explicit SleepingTeam(int threads);
  ~SleepingTeam();
  SleepingTeam(const SleepingTeam&) = delete;
  SleepingTeam& operator=(const SleepingTeam&) = delete;

 private:
  /// Threads are slow to start, so after this many loops the members go one at a time, backwards.
  int64_t starts_left_ = 16;
};

}  // namespace weft::fuzz
