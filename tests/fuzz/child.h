// Runs a trial in a process of its own, so that a crash or a hang is just another outcome.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "tests/fuzz/outcome.h"
#include "tests/fuzz/trial.h"

namespace weft::fuzz {

/// Tells the parent which trial to blame if the child gets no further.
using Announce = std::function<void(const Trial&)>;

class Child {
 public:
  /// The caller must have no other threads.
  explicit Child(const std::function<Outcome(const Announce&)>& work);
  /// Ends the process if it is still running.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  bool has_ended() const;
  /// Waits for the end. To be called once.
  Outcome finish();

 private:
  struct Report;
  Report* report_;  // In memory that both processes see.
  pid_t process_;
};

/// `compare`, in a child.
Outcome compare_in_child(const Trial& trial);

}  // namespace weft::fuzz
